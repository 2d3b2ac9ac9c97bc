import type { ConversationPage } from "../../../protocol/conversation";
import type { PageRange } from "../../../protocol/requests/reading";
import { byId, element } from "./dom";
import { Feed } from "./feed";
import type { FromPage, Header, Match, Subject, ToPage, TurnDeed } from "./messages";
import { TurnSummaries } from "./turn-summaries";

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void; setState(subject: Subject): void };

/** How near an end of what is loaded the next page is asked for, and how near the bottom new entries are followed. */
const LOAD_MARGIN = 600;
const FOLLOW_MARGIN = 60;

const editor = acquireVsCodeApi();
const scroller = byId("scroller");
const feed = new Feed(byId("feed"));
const summaries = new TurnSummaries(byId("feed"));

let loaded: Omit<ConversationPage, "entries"> | undefined;
let asked: PageRange | undefined;
/** To be loaded in place of all that is there. */
let opening: PageRange | undefined;
let match: Match | undefined;
let mayHaveGrown = false;
let hasFailed = false;
let shownActions = "";
let isAtBottom = true;

const roomBelow = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

/** Asks for whatever is wanted next, one page at a time. */
function load(wanted?: PageRange): void {
  if (asked || hasFailed) return;
  asked = opening ?? wanted ?? nextRange();
  if (!asked) return;
  if (asked.after) mayHaveGrown = false;
  byId("feed").ariaBusy = "true";
  editor.postMessage({ type: "load", range: asked });
}

function nextRange(): PageRange | undefined {
  if (!loaded) return undefined;
  if (loaded.hasLater ? roomBelow() < LOAD_MARGIN : mayHaveGrown) return { after: loaded };
  return loaded.start > 0 && scroller.scrollTop < LOAD_MARGIN ? { before: loaded.start } : undefined;
}

function open(at?: Match): void {
  match = at;
  opening = { around: at?.offset };
  hasFailed = false;
  load();
}

function show({ entries, ...page }: ConversationPage, header: Header): void {
  const wasAtBottom = roomBelow() < FOLLOW_MARGIN;
  showHeader(header);
  const below = scroller.scrollHeight - scroller.scrollTop;
  if (asked === opening || page.isFresh || !loaded) {
    const found = asked === opening ? match : undefined;
    if (asked === opening) opening = undefined;
    feed.clear();
    feed.append(entries, header);
    showEnds(page);
    scroller.scrollTop = scroller.scrollHeight;
    if (found) feed.reveal(found);
  } else if (asked?.after) {
    const isFollowing = !loaded.hasLater;
    feed.append(entries, header);
    showEnds({ ...page, start: loaded.start });
    if (isFollowing && wasAtBottom) scroller.scrollTop = scroller.scrollHeight;
    const answer = entries.findLast((entry) => entry.kind === "answer");
    if (isFollowing && answer && "text" in answer)
      byId("news").textContent = `${header.agentLabel} said: ${answer.text.slice(0, 300)}`;
  } else {
    feed.prepend(entries, header);
    showEnds({ ...loaded, start: page.start });
    scroller.scrollTop = scroller.scrollHeight - below;
  }
}

function showEnds(ends: NonNullable<typeof loaded>): void {
  loaded = ends;
  summaries.place(feed.rowsInOrder, ends);
  byId("earlier").hidden = ends.start === 0;
  byId("newest").hidden = !ends.hasLater;
  byId("empty").hidden = ends.start > 0 || ends.hasLater || feed.articles.length > 0;
}

function showHeader({ title, facts, problem, actions }: Header): void {
  byId("title").textContent = title;
  byId("facts").textContent = facts.join(" · ");
  showProblem(problem);
  // Drawing the buttons again would take the focus from them.
  if (shownActions === JSON.stringify(actions)) return;
  shownActions = JSON.stringify(actions);
  const buttons = actions.map(({ command, label, isPrimary }) =>
    element("button", { "data-command": command, class: isPrimary ? "primary" : "" }, label),
  );
  byId("actions").replaceChildren(...buttons);
}

function showProblem(problem = ""): void {
  if (byId("problem").textContent !== problem) byId("problem").textContent = problem;
}

function activate({ target }: Event): void {
  const control = (target as Element).closest<HTMLElement>("[data-file], [data-command], [data-deed]");
  const { file, command, deed, turn = "", path } = control?.dataset ?? {};
  if (deed) editor.postMessage({ type: "turn", deed: deed as TurnDeed, turn, file: path });
  if (file) editor.postMessage({ type: "file", reference: file });
  if (command) editor.postMessage({ type: "action", command });
}

window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  if (data.type === "open") {
    editor.setState(data.subject);
    return open(data.match);
  }
  if (data.type === "changed") [mayHaveGrown, hasFailed] = [true, false];
  else {
    if (data.type === "page") {
      feed.learnNames(data.confirmedNames);
      summaries.turns = data.turns ?? summaries.turns;
      show(data.page, data.header);
    } else showProblem(data.message);
    [asked, hasFailed] = [undefined, data.type === "failure"];
    byId("feed").ariaBusy = "false";
  }
  load();
});

document.addEventListener("keydown", (event) => {
  const target = event.target as Element;
  if (event.key === "Enter" && target.matches("[data-file]")) activate(event);
  if (event.key === "Enter" && target.matches("article")) target.querySelector("summary")?.click();
  if (event.ctrlKey || event.metaKey || event.altKey || !/^Page(Up|Down)$/.test(event.key)) return;
  event.preventDefault();
  feed.step(event.key === "PageUp" ? -1 : 1);
});
document.addEventListener("click", activate);
window.addEventListener(
  "focus",
  () => document.activeElement === document.body && (summaries.lastActedOn ?? scroller).focus(),
);
for (const name of ["pointerdown", "keydown"])
  document.addEventListener(name, () => editor.postMessage({ type: "used" }), { once: true });
// A terminal that opens below must not leave the newest entries out of view.
new ResizeObserver(() => {
  if (isAtBottom && !match) scroller.scrollTop = scroller.scrollHeight;
}).observe(scroller);
scroller.addEventListener("scroll", () => {
  isAtBottom = roomBelow() < FOLLOW_MARGIN;
  load();
});
byId("earlier").addEventListener("click", () => load({ before: loaded?.start }));
byId("newest").addEventListener("click", () => open());
editor.postMessage({ type: "ready" });
