// What viser has no setting for. This runs before viser starts.

// Colours as they are given, and transparent pictures from the lowest to the highest.
window.__THREE_DEVTOOLS__ ??= new EventTarget();
__THREE_DEVTOOLS__.addEventListener("observe", ({ detail: renderer }) => {
  if (!renderer.isWebGLRenderer) return;
  const height = (item) => item.object.matrixWorld.elements[13];
  Object.defineProperty(renderer, "toneMapping", { get: () => 0, set() {} });
  renderer.setTransparentSort((a, b) => a.renderOrder - b.renderOrder || height(a) - height(b));
});

// Its layout for phones, on any window that is too narrow for two panels and a world.
const matches = window.matchMedia.bind(window);
window.matchMedia = (query) => matches(query.startsWith("(max-width") ? "(max-width: 1099px)" : query);

// It would repeat the address, secret and all, in a query.
history.replaceState = () => {};

// It replaces the whole document as it starts, so what is ours is put back whenever it is missing.
function dress(title, css, markup) {
  const style = Object.assign(document.createElement("style"), { textContent: css });
  const extras = Object.assign(document.createElement("div"), { innerHTML: markup });
  const restore = () => {
    const wanted = document.querySelector(".status[data-title]")?.dataset.title ?? title;
    if (document.title !== wanted) document.title = wanted;
    if (!style.isConnected) document.head?.append(style);
    if (!extras.isConnected) document.body?.append(extras);
  };
  restore();
  setInterval(restore, 250);
}
