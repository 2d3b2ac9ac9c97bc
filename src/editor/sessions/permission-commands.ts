import * as vscode from "vscode";
import { type CommandTable, offer, running, setContext } from "../commands";
import { fileNameFor } from "../documents";
import type { EditorServices } from "../editor-services";
import { sessionFor, type Target } from "../pickers";
import { closeTabs, TOP_OF_FILE } from "../workspace";

const SCHEME = "handbell-request";
const EXTENSIONS = { text: ".handbell-request", diff: ".diff" };
const ANSWERED = "This has been answered already.";

/** A request by its document's address, or by its id. */
type Asked = vscode.Uri | { request: string };

/** Shows a permission prompt's exact command or diff in a document, with Allow and Deny above it for as long as they count. */
export function permissionCommands(services: EditorServices): CommandTable {
  const { hub, liveSessions, context } = services;
  const askerOf = (uri: vscode.Uri | undefined) =>
    uri?.scheme === SCHEME ? liveSessions.all.find(({ request }) => request?.id === uri.query) : undefined;

  const lensesOf = ({ uri }: vscode.TextDocument): vscode.Command[] => {
    const session = askerOf(uri);
    if (!session) return [{ title: ANSWERED, command: "" }];
    return [
      { title: "$(check) Allow", command: "handbell.allow", arguments: [uri] },
      { title: "$(circle-slash) Deny", command: "handbell.deny", arguments: [uri] },
      { title: "Show Session", command: "handbell.show", arguments: [session], tooltip: `It runs in ${session.cwd}` },
    ];
  };
  const lensChanges = new vscode.EventEmitter<void>();
  const update = () => {
    setContext("request.open", askerOf(vscode.window.activeTextEditor?.document.uri) !== undefined);
    lensChanges.fire();
  };
  liveSessions.changes.on(update);
  context.subscriptions.push(
    lensChanges,
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: async ({ query }) => (await hub.request("permission", { id: query }))?.body ?? "",
    }),
    vscode.languages.registerCodeLensProvider(
      { scheme: SCHEME },
      {
        onDidChangeCodeLenses: lensChanges.event,
        provideCodeLenses: (document) => lensesOf(document).map((command) => new vscode.CodeLens(TOP_OF_FILE, command)),
      },
    ),
  );

  const review = async (target: Target) => {
    const none = "No session is asking for permission.";
    const { id, agent, request, title } = await sessionFor(services, target, (one) => one.request, none);
    const permission = request && (await hub.request("permission", { id: request.id }));
    if (!request || !permission) return void offer("info", ANSWERED);
    await hub.request("markRead", { id, agent });
    const path = `/${fileNameFor(title)}${EXTENSIONS[permission.kind]}`;
    await vscode.window.showTextDocument(vscode.Uri.from({ scheme: SCHEME, path, query: request.id }));
  };

  /** Only what is in front of the user is answered. With nothing there, it is shown first. */
  const answer =
    (allow: boolean) =>
    async (asked: Asked | undefined = vscode.window.activeTextEditor?.document.uri) => {
      const id = asked instanceof vscode.Uri ? asked.scheme === SCHEME && asked.query : asked?.request;
      if (!id || typeof id !== "string") return void (await running("reviewRequest")());
      if (!(await hub.request("answerPermission", { id, allow }))) return void offer("info", ANSWERED);
      await closeTabs(({ scheme, query }) => scheme === SCHEME && query === id);
    };

  return { reviewRequest: review, allow: answer(true), deny: answer(false) };
}
