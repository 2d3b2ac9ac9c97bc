import * as vscode from "vscode";
import { isInside, realPath } from "../platform/files";
import type { Problem } from "../protocol/context";
import { workspaceFolders } from "./hub-link";

export const SOURCE = "Handbell";

/** The editor tells of a change of diagnostics within this time, and does not say whose they are. */
const ECHO_MS = 300;
const ownChanges = new Map<string, NodeJS.Timeout>();

export function noteOwnDiagnostics(uri: vscode.Uri): void {
  const key = uri.toString();
  clearTimeout(ownChanges.get(key));
  ownChanges.set(
    key,
    setTimeout(() => ownChanges.delete(key), ECHO_MS),
  );
}

export function isEchoOfOwnDiagnostics(uri: vscode.Uri): boolean {
  return ownChanges.has(uri.toString());
}

export function diagnosticOfProblem({ line, message, severity }: Problem): vscode.Diagnostic {
  const range = new vscode.Range(Math.max(0, line - 1), 0, Math.max(0, line - 1), Number.MAX_SAFE_INTEGER);
  const level = severity === "error" ? vscode.DiagnosticSeverity.Error : vscode.DiagnosticSeverity.Warning;
  return Object.assign(new vscode.Diagnostic(range, message, level), { source: SOURCE });
}

/** The hub speaks of real paths, while the editor knows a file by the path through which the workspace was opened. */
export function uriInWorkspace(path: string): vscode.Uri | undefined {
  const folder = workspaceFolders().find((candidate) => isInside(realPath(candidate), path));
  return folder ? vscode.Uri.file(folder + path.slice(realPath(folder).length)) : undefined;
}
