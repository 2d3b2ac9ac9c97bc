import * as vscode from "vscode";
import { fenced } from "../platform/text";

/** Some of a document for an agent to read: where it is from, then the text in a fence that it cannot close. */
export function quote(document: vscode.TextDocument, range: vscode.Range, path = document.fileName): string {
  // A selection of whole lines ends at the start of the next.
  const [first, last] = [
    range.start.line + 1,
    range.end.line + (range.end.character === 0 && !range.isSingleLine ? 0 : 1),
  ];
  const place = `${path}, ${first === last ? `line ${first}` : `lines ${first}-${last}`}${document.isDirty ? " (not saved)" : ""}`;
  return `This is from ${place}:\n${fenced(document.getText(range))}`;
}

export function describeProblem({ severity, message, source, code }: vscode.Diagnostic): string {
  const origin = [source, typeof code === "object" ? code.value : code].filter((part) => part !== undefined).join(" ");
  return `${vscode.DiagnosticSeverity[severity]}${origin ? ` (${origin})` : ""}: ${message}`;
}
