import { compact, count } from "../../../platform/text";
import { hasEnded } from "../../../protocol/task";
import { describeConflicts, describeLines } from "../../../protocol/worktrees/overview";
import {
  describeCostOf,
  describeProgress,
  describeTimeOf,
  type Entrant,
  type Race,
} from "../../../protocol/worktrees/race";
import { byId, element } from "./dom";
import type { FromRacePage, RaceDeed, ToRacePage } from "./race-messages";

declare function acquireVsCodeApi(): {
  postMessage(message: FromRacePage): void;
  setState(state: { id: string }): void;
};

const LISTED_FILES = 8;

const editor = acquireVsCodeApi();

type Cell = (Node | string | false | undefined)[];

function button(label: string, deed: RaceDeed, { name }: Entrant, style = "", other?: string) {
  const made = element("button", { class: style, "aria-description": name }, label);
  made.addEventListener("click", () => editor.postMessage({ type: "deed", deed, entrant: name, other }));
  return made;
}

const line = (text: string | undefined, style = "") => text && element("div", { class: style }, text);

function stateOf({ task, fate, worktree }: Entrant): Cell {
  const { state, activity, error } = task;
  const style = state === "completed" ? "passed" : hasEnded(state) ? "error" : "";
  return [
    line(fate ? `${state}, ${fate}` : state, style),
    line(hasEnded(state) ? error : (worktree?.detail ?? activity), "minor"),
  ];
}

function checksOf(entrant: Entrant): Cell {
  const { checks = [] } = entrant.task;
  if (checks.length === 0) return [line("none", "minor")];
  const results = checks.map(({ name, outcome, passed }) => line(`${name}: ${outcome}`, passed ? "passed" : "error"));
  return [...results, checks.some(({ passed }) => !passed) && button("Output", "checks", entrant, "link")];
}

function filesOf({ worktree }: Entrant): Cell {
  const { files, problem } = worktree ?? {};
  if (!worktree || !files) return [line(problem, "error")];
  const more = files.length > LISTED_FILES ? `and ${files.length - LISTED_FILES} more` : undefined;
  const names = [...files.slice(0, LISTED_FILES), more].map((name) => line(name, "minor"));
  return [count(files.length, "file"), line(describeConflicts(worktree), "error"), ...names];
}

function diffsOf(entrant: Entrant, { entrants }: Race): Cell {
  if (!entrant.worktree) return [];
  const others = entrants.filter((other) => other !== entrant && other.worktree);
  return [
    button("Against the base", "diff", entrant, "link"),
    ...others.map(({ name }) => button(`Against ${name}`, "against", entrant, "link", name)),
  ];
}

function deedsOf(entrant: Entrant): Cell {
  const { task, worktree, fate } = entrant;
  return [
    worktree && hasEnded(task.state) && button("Keep This One", "keep", entrant, "primary"),
    fate === "discarded" && button("Restore", "restore", entrant),
    task.sessionId && button("Read", "read", entrant),
  ];
}

const ROWS: [heading: string, cellOf: (entrant: Entrant, race: Race) => Cell][] = [
  ["State", stateOf],
  ["Checks", checksOf],
  ["Files", filesOf],
  ["Lines", ({ worktree }) => [worktree && describeLines(worktree)]],
  ["Time", (entrant) => [hasEnded(entrant.task.state) && describeTimeOf(entrant)]],
  [
    "Cost",
    (entrant) => [describeCostOf(entrant), line(entrant.tokens ? `${compact(entrant.tokens)} tokens` : "", "minor")],
  ],
  ["Diff", diffsOf],
  ["", deedsOf],
  ["Answer", ({ task }) => [line(task.response, "answer")]],
];

function tableOf(race: Race): HTMLTableElement {
  const names = race.entrants.map(({ name, task }) => element("th", { scope: "col" }, name, line(task.model, "minor")));
  const rows = ROWS.map(([heading, cellOf]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, heading),
      ...race.entrants.map((entrant) => element("td", {}, ...cellOf(entrant, race))),
    ),
  );
  return element("table", {}, element("tr", {}, element("td"), ...names), ...rows);
}

/** Only the cells that differ are replaced, so that one entrant's progress takes no click or selection from another. */
function show(table: HTMLTableElement): void {
  const scroller = byId("scroller");
  const [present, wanted] = [scroller, table].map((root) => [...root.querySelectorAll("th, td")]);
  if (present?.length !== wanted?.length) scroller.replaceChildren(table);
  else
    for (const [index, cell] of wanted?.entries() ?? [])
      if (!cell.isEqualNode(present?.[index] ?? null)) present?.[index]?.replaceWith(cell);
}

window.addEventListener("message", ({ data }: MessageEvent<ToRacePage>) => {
  byId("problem").textContent = data.type === "failure" ? data.message : "";
  if (data.type !== "race") return;
  const { race } = data;
  const base = race.entrants.find(({ worktree }) => worktree)?.worktree?.base;
  const isEstimated = race.entrants.some(({ isCostEstimated }) => isCostEstimated);
  editor.setState({ id: race.id });
  byId("title").textContent = race.description;
  byId("facts").textContent = [
    describeProgress(race.entrants.map(({ task }) => task)),
    base && `from ${base}`,
    isEstimated && '"~" marks an estimate from list prices',
  ]
    .filter(Boolean)
    .join(" · ");
  show(tableOf(race));
});
editor.postMessage({ type: "ready" });
