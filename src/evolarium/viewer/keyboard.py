"""Brings the presses and releases of any keys from the page."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from evolarium.viewer.page import Page

# viser's commands hear only presses, and of few keys, while its camera listens to the arrows and to W, A, S and D.
# So take every key from the page, and pass on a press or release of our Nth as a press of a key named downN or upN.
# A release never comes while a menu or another window has the keyboard or, on a Mac, while Command is down.
_SCRIPT = """{
const keys = %s, held = new Map();
const send = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, code: key, bubbles: true }));
const release = (code) => { if (held.has(code)) send(`up${held.get(code)}`); held.delete(code); };
const releaseAll = () => [...held.keys()].forEach(release);
addEventListener("keydown", (event) => {
  const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (!event.isTrusted) return;
  event.stopPropagation();
  if (shortcut) return releaseAll();
  const index = keys.indexOf(event.key === " " ? "space" : event.key.toLowerCase());
  if (index < 0) return;
  event.preventDefault();
  if (event.repeat && held.has(event.code)) return;
  held.set(event.code, index);
  send(`down${index}`);
}, true);
addEventListener("keyup", (event) => release(event.code), true);
for (const loss of ["blur", "contextmenu", "pagehide", "visibilitychange"]) addEventListener(loss, releaseAll, true);
}"""


class Keyboard:
    """Keys are named as in `Controls`, or are `enter` or `escape`. The page has to run `script`."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = list(keys)
        self.script = _SCRIPT % json.dumps(self._keys)

    def listen(self, page: Page, press: Callable[[str], None], release: Callable[[str], None]) -> None:
        for index, key in enumerate(self._keys):
            for label, way, chore in (("Press", "down", press), ("Release", "up", release)):
                hotkey: Any = f"{way}{index}"
                page.gui.add_command(f"{label} {key}", hotkey=hotkey).on_trigger(page.later(partial(chore, key)))
