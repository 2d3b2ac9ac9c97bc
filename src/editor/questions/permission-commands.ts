import * as vscode from "vscode";
import { type CommandTable, offer, running, setContext } from "../commands";
import { fileNameFor } from "../documents";
import type { EditorServices } from "../editor-services";
import { sessionFor, type Target } from "../pickers";
import { closeTabs, TOP_OF_FILE } from "../workspace";

const SCHEME = "handbell-request";
/** The manifest makes both wrap, so that no part of what is to be allowed lies out of sight. */
const EXTENSIONS = { text: ".handbell-request", diff: ".handbell-diff" };
const ANSWERED = "This has been answered already.";

/** A request by its document's address, or by its id. */
type Asked = vscode.Uri | { request: string } | string;

/** Shows a permission prompt's exact command or diff in a document, with Allow and Deny above it for as long as they count. */
export function permissionCommands(services: EditorServices): CommandTable {
  const { hub, questions, context } = services;
  const questionIn = (uri: vscode.Uri | undefined) =>
    uri?.scheme === SCHEME ? questions.all.find(({ id }) => id === uri.query) : undefined;
  const endOf = (id: string) => questions.ended.find((question) => question.id === id)?.ending?.message;
  const tellOfEnd = async (id = "") => {
    await questions.refresh();
    void offer("info", [ANSWERED, endOf(id)].filter(Boolean).join(" "));
  };

  const lensesOf = ({ uri }: vscode.TextDocument): vscode.Command[] => {
    const { session, cwd } = questionIn(uri) ?? {};
    if (!session) return [{ title: [ANSWERED, endOf(uri.query)].filter(Boolean).join(" "), command: "" }];
    return [
      { title: "$(check) Allow", command: "handbell.allow", arguments: [uri] },
      { title: "$(circle-slash) Deny", command: "handbell.deny", arguments: [uri] },
      { title: "Show Session", command: "handbell.show", arguments: [session], tooltip: `It runs in ${cwd}` },
    ];
  };
  const lensChanges = new vscode.EventEmitter<void>();
  const update = () => {
    setContext("request.open", questionIn(vscode.window.activeTextEditor?.document.uri) !== undefined);
    lensChanges.fire();
  };
  questions.changes.on(update);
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
    const session = await sessionFor(services, target, (one) => one.request, "No session is asking for permission.");
    if (!session.request) return tellOfEnd();
    return (session.questions?.length ?? 0) > 1 ? running("answerQuestion", session)() : show(session.request.id);
  };

  const show = async (id: string) => {
    const [permission, { session }] = await Promise.all([
      hub.request("permission", { id }),
      hub.request("question", { id }),
    ]);
    if (!permission || !session) return tellOfEnd(id);
    await hub.request("markRead", session);
    const path = `/${fileNameFor((await hub.request("session", session)).title)}${EXTENSIONS[permission.kind]}`;
    await vscode.window.showTextDocument(vscode.Uri.from({ scheme: SCHEME, path, query: id }));
  };

  /** Only what is in front of the user is answered. With nothing there, it is shown first. */
  const answer =
    (allow: boolean) =>
    async (asked: Asked | undefined = vscode.window.activeTextEditor?.document.uri) => {
      const id = idOf(asked);
      if (!id || typeof id !== "string") return void (await running("reviewRequest")());
      if (!(await hub.request("answerPermission", { id, allow }))) return tellOfEnd(id);
      await closeTabs(({ scheme, query }) => scheme === SCHEME && query === id);
    };

  return { reviewRequest: review, showRequest: show, allow: answer(true), deny: answer(false) };
}

function idOf(asked: Asked | undefined): string | undefined {
  if (asked instanceof vscode.Uri) return asked.scheme === SCHEME ? asked.query : undefined;
  return typeof asked === "string" ? asked : asked?.request;
}
