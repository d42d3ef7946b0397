// The keys that work everywhere. Those that are not named here are left to the browser.

import { actionsFor, focusedChoice } from "./actions.js";
import { hasModifier } from "./views/dom.js";

/** @import { Workspace } from "./views/workspace.js" */

/** @param {() => Workspace | null} current */
export function handleKeys(current) {
  addEventListener("keydown", (event) => {
    const workspace = current();
    if (!workspace || event.defaultPrevented || hasModifier(event)) return;
    if (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement)
      return;
    const run = commandOf(event.key, workspace);
    if (!run) return;
    event.preventDefault();
    run();
  });
  addEventListener("copy", (event) => {
    const name = document.activeElement?.getAttribute("data-name");
    if (!name || !getSelection()?.isCollapsed) return;
    event.clipboardData?.setData("text/plain", name);
    event.preventDefault();
  });
}

/**
 * @param {string} key
 * @param {Workspace} workspace
 */
function commandOf(key, workspace) {
  const { session, toolbar, viewName } = workspace;
  if (key === "/") return () => toolbar.startSearch();
  if (key === "n" || key === "N") return () => toolbar.goToMatch(key === "n" ? 1 : -1);
  if (key === "?") return () => workspace.heading.help.showPopover();
  if (key === "Escape") {
    if (document.querySelector(":popover-open")) return null;
    const isZoomed =
      (viewName === "flame" || viewName === "inverted") && session.state[viewName].length > 0;
    return () => session.change(isZoomed ? { [viewName]: [], chosen: [] } : { chosen: [] });
  }
  const view = /^[1-9]$/.test(key) && workspace.viewNames[Number(key) - 1];
  if (view) return () => session.change({ view }, { reveal: true });
  const choice = focusedChoice() ?? session.state.chosen;
  if (choice.length === 0) return null;
  if (choice.join() === "0") {
    const word = "This bar is not a function, so it has no row, calls or source.";
    return /^[tgsfihr]$/.test(key) ? () => session.tell(word) : null;
  }
  return actionsFor(session, choice).find((action) => action.key === key)?.run;
}
