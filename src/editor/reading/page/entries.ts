import type { Call, Diff, Entry } from "../../../protocol/conversation";
import { element } from "./dom";
import { fileLink, renderMarkdown, withFileLinks } from "./markdown";
import type { Header } from "./messages";

/** A longer diff starts folded. */
const OPEN_DIFF_LINES = 40;
const STOPPED_WORDS = { paused: "paused by Handbell", rejected: "rejected by you", "not reviewed": "not reviewed" };

export function renderEntry(entry: Entry, header: Header, references: RegExp): HTMLElement {
  const article = (label: string, ...children: (Node | undefined)[]) =>
    element("article", { class: entry.kind, tabindex: "-1", "aria-label": label }, ...children);
  if (entry.kind === "call") return article(`Tool call: ${entry.name}`, renderCall(entry, header.cwd));
  if (entry.kind === "note")
    return article(entry.isError ? "Error" : "Note", element("p", entry.isError ? { class: "error" } : {}, entry.text));
  if (entry.kind === "answer") return article(`${header.agentLabel} said`, renderMarkdown(entry.text, references));
  const time = entry.at && new Date(entry.at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return article(
    "You said",
    element("h2", {}, "You", time ? element("time", {}, ` ${time}`) : undefined),
    withFileLinks(element("p", {}, entry.text), references),
  );
}

function renderCall({ name, tool, subject = "", input, output, status, stopped, edits = [] }: Call<Diff>, cwd: string) {
  const short = (path: string) => relativeTo(cwd, path);
  const lines = edits.flatMap(({ hunks }) => hunks.split("\n"));
  const tally = (mark: string) => lines.filter((line) => line.startsWith(mark)).length;
  const isFile = tool === "read" || edits.length > 0;
  const about = edits.length > 0 ? edits.map(({ path }) => short(path)).join(", ") : isFile ? short(subject) : subject;
  const isMade = status === "done" && edits.length > 0;
  const summary = element(
    "summary",
    {},
    element("span", { class: "name" }, name),
    element("span", { class: "subject" }, ` ${about.slice(0, 300)} `),
    isMade && element("span", { class: "added" }, `+${tally("+")} `),
    isMade && element("span", { class: "removed" }, `−${tally("-")}`),
    status === "failed" && !stopped && element("span", { class: "error" }, "failed"),
    stopped && element("span", { class: "pending" }, STOPPED_WORDS[stopped]),
    !status && element("span", { class: "pending" }, "no result yet"),
  );
  const block = (text: string | false | undefined, label: string) =>
    text ? element("pre", { role: "group", "aria-label": label }, text) : undefined;
  const details = element(
    "details",
    {},
    summary,
    tool === "read" && element("p", { class: "file only" }, fileLink(subject, "Open File")),
    block(!isFile && subject, "Command"),
    block(input, "Input"),
    ...edits.flatMap((edit) => renderDiff(edit, edits.length === 1 && !edit.movedTo, short)),
    block(!isMade && output, "Output"),
  );
  details.open = isMade && lines.length <= OPEN_DIFF_LINES;
  return details;
}

function relativeTo(folder: string, path: string): string {
  return folder && path.startsWith(folder) && /[\\/]/.test(path[folder.length] ?? "")
    ? path.slice(folder.length + 1)
    : path;
}

function renderDiff({ path, movedTo, hunks }: Diff, isOnly: boolean, short: (path: string) => string): HTMLElement[] {
  const target = movedTo ?? path;
  const line = /^@@ -\S+ \+([1-9]\d*)/.exec(hunks)?.[1];
  const link = fileLink(line ? `${target}:${line}` : target, isOnly ? "Open File" : short(target));
  const rows = hunks
    .split("\n")
    .filter((text, index) => index > 0 || !text.startsWith("@@"))
    .map((text) => {
      if (text.startsWith("+")) return element("ins", {}, text);
      if (text.startsWith("-")) return element("del", {}, text);
      return text.startsWith("@@") ? element("span", { class: "gap" }, "⋯") : element("span", {}, text);
    });
  return [
    element("p", { class: isOnly ? "file only" : "file" }, movedTo && `${short(path)} → `, link),
    ...(hunks ? [element("pre", { class: "diff", role: "group", "aria-label": "Diff" }, ...rows)] : []),
  ];
}
