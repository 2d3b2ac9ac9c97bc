import { relative } from "node:path";
import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import { isInside } from "../../platform/files";
import { oneLine } from "../../platform/text";
import { type Session, sessionKey } from "../../protocol/session";
import { type CommandTable, copying, offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { askText, NO_TERMINAL, pick, sessionFor } from "../pickers";
import { describeProblem, quote } from "../quoting";
import { editorWithSelection } from "../workspace";

const MAX_CHOICES = 1000;
const SEVERITY_ICONS = ["error", "warning", "info"];

interface Problem {
  uri: vscode.Uri;
  diagnostic: vscode.Diagnostic;
}

/** Not by its title, which changes, and which two sessions may share. */
export function messageDraftKeyOf(session: Session): string {
  return `message ${sessionKey(session)}`;
}

/** The commands that put something from the editor in front of a session. */
export function sendCommands(services: EditorServices): CommandTable {
  const { hub, liveSessions, context, drafts } = services;

  hub.onNotice("warning", async ({ message, unsent }) => {
    if (!unsent) return;
    const { text, hasEnded, ...name } = unsent;
    const session = await hub.request("session", name).catch(() => undefined);
    if (session) drafts.keep(messageDraftKeyOf(session), text);
    const sending: Record<string, () => unknown> = hasEnded
      ? { "Adopt and Send": running("adopt", name, { prompt: text }) }
      : { "Send Again": running("send", name, text) };
    await offer("warning", message, { ...(session && sending), ...copying(text) });
  });

  const send = async (document: vscode.TextDocument, range: vscode.Range, suggestion: string, preface?: string) => {
    const session = await sessionFor(services, undefined, ({ owner }) => owner?.keeper, NO_TERMINAL);
    await hub.request("checkSend", { id: session.id, agent: session.agent });
    const message = await askText(`What should "${session.title}" do with this?`, { value: suggestion });
    const { fileName, isUntitled } = document;
    const here = !isUntitled && isInside(session.cwd, fileName) ? relative(session.cwd, fileName) : fileName;
    const path = session.host ? vscode.workspace.asRelativePath(document.uri, false) : here;
    await running("send", session, [message, preface, quote(document, range, path)].filter(Boolean).join("\n\n"))();
  };

  const provideCodeActions = ({ uri }: vscode.TextDocument, _: unknown, { diagnostics }: vscode.CodeActionContext) => {
    const problems = diagnostics.filter(isProblem);
    // Otherwise every problem would get a light bulb that leads nowhere.
    if (!liveSessions.all.some(({ owner }) => owner?.keeper)) return [];
    return problems.map((diagnostic) => {
      const title = `Send ${problems.length > 1 ? `"${oneLine(diagnostic.message, 40)}"` : "Problem"} to Session…`;
      const command = { title, command: "handbell.sendProblem", arguments: [{ uri, diagnostic }] };
      return { title, command, kind: vscode.CodeActionKind.QuickFix };
    });
  };
  context.subscriptions.push(
    vscode.languages.registerCodeActionsProvider(
      { scheme: "file" },
      { provideCodeActions },
      { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
    ),
  );

  return {
    sendSelection: () => {
      const { document, selection } = editorWithSelection();
      return send(document, selection, "");
    },
    sendProblem: async (given?: Problem | vscode.Uri) => {
      const { uri, diagnostic } = given && "diagnostic" in given ? given : await pickProblem();
      const document = await vscode.workspace.openTextDocument(uri);
      const { start, end } = document.validateRange(diagnostic.range);
      const lines = document.lineAt(start).range.union(document.lineAt(end).range);
      return send(document, lines, "Fix this problem.", describeProblem(diagnostic));
    },
  };
}

function isProblem({ severity }: vscode.Diagnostic): boolean {
  return severity !== vscode.DiagnosticSeverity.Hint;
}

/** The one on the cursor's line, or else a choice with the open file's first. */
async function pickProblem(): Promise<Problem> {
  const editor = vscode.window.activeTextEditor;
  const isOpen = ({ uri }: Problem) => uri.toString() === editor?.document.uri.toString();
  const all = vscode.languages
    .getDiagnostics()
    .flatMap(([uri, diagnostics]) => diagnostics.filter(isProblem).map((diagnostic) => ({ uri, diagnostic })))
    .sort((a, b) => Number(isOpen(b)) - Number(isOpen(a)) || a.diagnostic.severity - b.diagnostic.severity);
  if (all.length === 0) throw new HandbellError("usage", "There is no problem to send.");
  const line = editor?.document.lineAt(editor.selection.active).range;
  const [here, another] = all.filter((problem) => isOpen(problem) && line?.intersection(problem.diagnostic.range));
  if (here && !another) return here;
  const choices = all.slice(0, MAX_CHOICES).map((value) => ({
    value,
    label: oneLine(value.diagnostic.message),
    icon: SEVERITY_ICONS[value.diagnostic.severity],
    description: `${vscode.workspace.asRelativePath(value.uri)}:${value.diagnostic.range.start.line + 1}`,
  }));
  return pick("Choose a problem", choices);
}
