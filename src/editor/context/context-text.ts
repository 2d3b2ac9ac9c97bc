import * as vscode from "vscode";
import { localTime, withoutControls } from "../../platform/text";
import type { ContextEntry, GivenRule } from "../../protocol/context";
import { uriInWorkspace } from "../diagnostics";
import { placeOfRule } from "./rule-diagnostics";

const OCCASIONS: Record<GivenRule["occasion"], string> = {
  start: "At the start, for",
  read: "On reading",
  before: "Before writing",
  after: "After writing",
};

export function nameOfFile(path: string): string {
  return vscode.workspace.asRelativePath(uriInWorkspace(path) ?? path);
}

/** A file's rules and decisions, outermost first. */
export function contextText(path: string, context: ContextEntry[]): string {
  const entries = context.map((entry) => {
    const kind = entry.kind === "decision" ? "Decision" : entry.general ? "Rule for every file" : "Rule";
    return `${kind} · ${placeOfRule(entry).value}\n${entry.content.trim().replace(/^(?=.)/gm, "  ")}`;
  });
  return page(
    `Context of ${nameOfFile(path)}`,
    entries,
    'No rule applies. "Handbell: Add Rule for This File" writes one.',
  );
}

export function givenText(title: string, given: GivenRule[]): string {
  const entries = given.map((rule) => {
    const occasion = rule.path ? `${OCCASIONS[rule.occasion]} ${nameOfFile(rule.path)}` : "For every file";
    const facts = [localTime(rule.at), occasion, rule.subagentId && "to a subagent"];
    return `${facts.filter(Boolean).join(" · ")}\n  ${placeOfRule(rule).value}: ${rule.excerpt}`;
  });
  return page(`Rules given to "${title}"`, entries, "None so far.");
}

function page(heading: string, entries: string[], none: string): string {
  return withoutControls(`${heading}\n\n${entries.join("\n\n") || none}\n`);
}
