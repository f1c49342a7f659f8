// anywidget loads one module. The others arrive as text, and get addresses to import each other by.

export default {
  async render({ model, el }) {
    const sources = model.get("_modules");
    const addresses = {};
    const addressOf = (name) => {
      if (!addresses[name]) {
        const text = sources[name].replace(
          /from "\.\/(\w+\.js)"/g,
          (_, other) => `from "${addressOf(other)}"`,
        );
        addresses[name] = URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
      }
      return addresses[name];
    };
    const { show } = await import(addressOf("main.js"));
    Object.values(addresses).forEach(URL.revokeObjectURL);
    return show(model, el);
  },
};
