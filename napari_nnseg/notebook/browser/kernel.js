// What Jupyter knows of the kernel. Only some front ends give a widget access to it.

// Calls `report` with "lost", "connected" or "gone".
export function watchKernel(model, closing, report) {
  const restarted = () => report("gone");
  model.on("comm_live_update", restarted);
  closing.addEventListener("abort", () => model.off("comm_live_update", restarted));
  const kernel = model.widget_manager?.kernel;
  if (!kernel?.connectionStatusChanged) return;

  // It may have been restarted from another page, or while this one was cut off.
  const check = async () => {
    const reply = await kernel.requestCommInfo({ target_name: "jupyter.widget" }).catch(() => null);
    const comms = reply?.content.comms;
    if (comms && !(model.get("_comm_id") in comms)) report("gone");
  };
  const onStatus = (_, status) => {
    if (["restarting", "autorestarting", "terminating", "dead"].includes(status)) report("gone");
    else if (status === "starting") check();
  };
  const onConnection = (_, status) => {
    report(status === "connected" ? "connected" : "lost");
    if (status === "connected") check();
  };
  for (const [signal, slot] of [
    [kernel.statusChanged, onStatus],
    [kernel.connectionStatusChanged, onConnection],
    [kernel.disposed, restarted],
  ]) {
    signal.connect(slot);
    closing.addEventListener("abort", () => signal.disconnect(slot));
  }
  check();
}
