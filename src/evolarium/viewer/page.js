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

// It would say "Connecting..." for ever, though a new viewer has another secret. Its socket is in a worker.
const ENDED = "This viewer has ended. If you have started another, open the address that it printed.";
let hasEnded = false;
window.Worker = class extends Worker {
  constructor(...parts) {
    super(...parts);
    this.addEventListener("message", ({ data }) => {
      if (data.type === "connected" || data.type === "closed") hasEnded = data.type === "closed";
    });
  }
};

// What `Server.tell` last said under this name.
function told(name) {
  return JSON.parse(window.__viserSceneTree?.getState()[`/told-${name}`]?.message.props.text ?? "null");
}

// Fits the world to the window whenever either changes shape. In between, the camera is the visitor's.
let framed = "";
function frameTheWorld() {
  const view = told("view");
  const { camera, cameraControl, nodeRefFromName, sendCamera, requestRender } = window.__viserMutable ?? {};
  if (!(view && sendCamera && nodeRefFromName[""])) return; // viser has yet to place the camera itself
  const wanted = JSON.stringify([view, camera.aspect]);
  if (wanted === framed) return;
  framed = wanted;
  const placed = (point) => nodeRefFromName[""].localToWorld(camera.position.clone().set(...point));
  const position = placed(view.position);
  const target = placed(view.target);
  cameraControl.setLookAt(...position, ...target, false);
  const { polarAngle, azimuthAngle } = cameraControl;
  [cameraControl.minPolarAngle, cameraControl.maxPolarAngle] = view.flat ? [polarAngle, polarAngle] : [0, 1.4];
  cameraControl.minAzimuthAngle = view.flat ? azimuthAngle : -Infinity;
  cameraControl.maxAzimuthAngle = view.flat ? azimuthAngle : Infinity;
  const slope = Math.tan(view.fieldOfView / 2) * Math.max(1, view.aspect / camera.aspect);
  camera.fov = (Math.atan(slope) * 360) / Math.PI;
  camera.near = position.distanceTo(target) / 20;
  camera.far = position.distanceTo(target) * 20;
  camera.updateProjectionMatrix();
  requestRender();
}

// It replaces the whole document as it starts, so what is ours is put back whenever it is missing.
function dress(title, css, markup) {
  const style = Object.assign(document.createElement("style"), { textContent: css });
  const extras = Object.assign(document.createElement("div"), { innerHTML: markup });
  const headline = Object.assign(document.createElement("header"), { className: "headline" });
  extras.append(headline);
  const keepUp = () => {
    const wanted = document.querySelector(".status[data-title]")?.dataset.title ?? title;
    const words = hasEnded ? ENDED : (told("headline") ?? "");
    if (document.title !== wanted) document.title = wanted;
    if (headline.textContent !== words) headline.textContent = words;
    if (!style.isConnected) document.head?.append(style);
    if (!extras.isConnected) document.body?.append(extras);
    frameTheWorld();
  };
  keepUp();
  setInterval(keepUp, 100);
}
