// Sends each press and release of a game's keys, from the keyboard or from their buttons on the page.
// viser hears only presses, and of few keys, while its camera listens to the arrows and to W, A, S and D.
{
  const held = new Map(); // the key that each physical key or pointer holds down
  const send = (value) => {
    __viserMutable.sendMessage({ type: "GuiUpdateMessage", uuid: told("keys").control, updates: { value } });
  };
  const press = (source, key) => {
    held.set(source, key);
    send(`down ${key}`);
  };
  const release = (source) => {
    if (held.has(source)) send(`up ${held.get(source)}`);
    held.delete(source);
  };
  const releaseAll = () => [...held.keys()].forEach(release);

  addEventListener("keydown", (event) => {
    const keys = told("keys")?.names;
    if (!keys) return;
    event.stopPropagation();
    if ((event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph")) return releaseAll();
    const key = event.key === " " ? "space" : event.key.toLowerCase();
    if (!keys.includes(key)) return;
    event.preventDefault();
    if (!(event.repeat && held.has(event.code))) press(event.code, key);
  }, true);
  addEventListener("keyup", (event) => release(event.code), true);

  const buttonOf = (event) => event.target.closest?.("[data-key]");
  addEventListener("pointerdown", (event) => buttonOf(event) && press(event.pointerId, buttonOf(event).dataset.key));
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => release(event.pointerId), true);

  // A release never comes while a menu or another window has the keyboard or, on a Mac, while Command is down.
  addEventListener("contextmenu", (event) => (buttonOf(event) ? event.preventDefault() : releaseAll()), true);
  for (const loss of ["blur", "pagehide", "visibilitychange"]) addEventListener(loss, releaseAll);
}
