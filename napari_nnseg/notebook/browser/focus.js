// Keeps the focus in the widget. Anywhere else, Jupyter would take the next key for a command.

export const FIELDS = "input[type=text], input[type=number]";

export function holdFocus(view, root) {
  // A click on mere text then focuses this, and not the cell.
  root.tabIndex = -1;
  // A button may be about to go, or be disabled. Clicks that come from keys have no detail.
  root.onclick = ({ target, detail }) => {
    const needsFocus = root.querySelector(":focus")?.matches(`${FIELDS}, select, [type=range]`);
    if (detail && !needsFocus && !target.matches("[type=color]")) view.focus();
  };
  // The same for any other control, and for a button that was pressed with a key.
  let held = null;
  root.addEventListener("focusin", ({ target }) => (held = target));
  const rescue = () => {
    const unusable = held && (!held.isConnected || held.disabled || held.closest("[hidden]"));
    if (unusable && [held, document.body].includes(document.activeElement)) view.focus();
  };
  const leave = ({ target }) => root.contains(target) || (held = null);
  for (const type of ["pointerdown", "focusin"]) {
    window.addEventListener(type, leave, { capture: true, signal: view.closing.signal });
  }
  view.watch(rescue);
}
