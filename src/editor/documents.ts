import * as vscode from "vscode";
import { statOf } from "../platform/files";
import { type Fields, fieldsOf, parseRecord, stringOf } from "../platform/json";
import { readLines, withFile } from "../platform/lines";
import { oneLine, withoutControls } from "../platform/text";
import { describeToolCall, type ToolCall } from "../protocol/policy";
import { askedForAllowable, hasEnded, type Task } from "../protocol/task";
import { offer, running } from "./commands";
import type { HubLink } from "./hub-link";
import { factsOfTask } from "./task-look";

const SCHEME = "handbell";
/** The manifest gives a `.txt` in a folder of this name a language whose lines wrap. */
export const WRAPPING_FOLDER = "handbell-report";
const SHOWN_LOG_BYTES = 1024 * 1024;
const SHOWN_RESULT_CHARACTERS = 2000;

/** Read-only documents: a task's result and log, which follow it, and plain texts. They are never rendered, so a model's words stay text. */
export class Documents implements vscode.TextDocumentContentProvider {
  private readonly updates = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.updates.event;
  private readonly texts = new Map<string, string>();
  /** The addresses of documents whose task had not ended when they were last written. */
  private readonly following = new Set<string>();

  constructor(
    private readonly hub: HubLink,
    { subscriptions }: vscode.ExtensionContext,
  ) {
    subscriptions.push(
      this.updates,
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      // VS Code drops an update that comes while the document is opening.
      vscode.workspace.onDidOpenTextDocument(({ uri }) => this.following.has(uri.toString()) && this.updates.fire(uri)),
      vscode.workspace.onDidCloseTextDocument(
        ({ uri }) => this.texts.delete(uri.toString()) || this.following.delete(uri.toString()),
      ),
      vscode.workspace.onDidChangeTextDocument(keepEndInView),
    );
    hub.follow("tasks", async () => {
      for (const address of this.following) this.updates.fire(vscode.Uri.parse(address));
    });
  }

  async showText(title: string, text: string, extension = ".txt"): Promise<void> {
    const uri = uriFor(WRAPPING_FOLDER, title, extension);
    this.texts.set(uri.toString(), text);
    this.updates.fire(uri);
    await vscode.window.showTextDocument(uri);
  }

  async showResult(task: Task, options?: { preserveFocus: boolean }): Promise<void> {
    await vscode.window.showTextDocument(uriFor("result", task.description, ".md", task.id), options);
    if (askedForAllowable(task))
      void offer("warning", `"${task.description}" was denied tools that it asked for.`, {
        "Allow and Resume": running("allowAndResume", task),
      });
  }

  async showLog(task: Task): Promise<void> {
    await vscode.window.showTextDocument(uriFor("log", task.description, ".log", task.id));
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    if (!uri.query) return this.texts.get(uri.toString()) ?? "Run the command again to see this.";
    const task = await this.hub.request("task", { id: uri.query });
    if (hasEnded(task.state)) this.following.delete(uri.toString());
    else this.following.add(uri.toString());
    return withoutControls(uri.path.startsWith("/log/") ? await logOf(task) : resultOf(task));
  }
}

function uriFor(kind: string, title: string, extension: string, query = ""): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: `/${kind}/${fileNameFor(title)}${extension}`, query });
}

export function fileNameFor(title: string): string {
  return oneLine(title, 40).replace(/[\\/]/g, " ");
}

function keepEndInView({ document, contentChanges: changes }: vscode.TextDocumentChangeEvent): void {
  if (document.uri.scheme !== SCHEME || !document.uri.path.startsWith("/log/")) return;
  for (const editor of vscode.window.visibleTextEditors.filter((candidate) => candidate.document === document)) {
    const wasAtEnd = (editor.visibleRanges.at(-1)?.end.line ?? 0) >= (changes[0]?.range.end.line ?? 0) - 1;
    if (wasAtEnd) editor.revealRange(document.lineAt(document.lineCount - 1).range);
  }
}

function resultOf(task: Task): string {
  const facts = Object.entries(factsOfTask(task)).flatMap(([label, value]) => (value ? `- ${label}: ${value}` : []));
  const outcome = [task.error && `**${task.state}**: ${task.error}`, task.response].filter(Boolean).join("\n\n");
  return `${outcome || `This task is ${task.state}, with no answer.`}\n\n---\n\n${facts.join("\n")}\n\n## Prompt\n\n${task.prompt}\n`;
}

async function logOf({ log, state }: Task): Promise<string> {
  const end = statOf(log)?.size ?? 0;
  if (end === 0) return `This task is ${state}.\n`;
  const start = Math.max(0, end - SHOWN_LOG_BYTES);
  const lines = start > 0 ? [`Earlier entries are in ${log}`] : [];
  const add = (line: Buffer) => {
    const entry = parseRecord(line);
    if (!entry) return;
    const time = new Date(String(entry.at)).toTimeString().slice(0, 8);
    lines.push(`${time} ${describeEntry(entry).trimEnd().replaceAll("\n", "\n         ")}`);
  };
  await withFile(log, (file) => readLines(file, { start, end }, add));
  return `${lines.join("\n")}\n`;
}

function describeEntry(entry: Fields): string {
  const { type, call, text, prompt, model, state, failure, message, error, sessionId } = entry;
  const details = call
    ? [describeToolCall(fieldsOf(call) as unknown as ToolCall)]
    : [model, sessionId, state, failure, message, error, prompt, text];
  const words = details.flatMap((detail) => stringOf(detail) ?? []).join(" · ");
  const isCut = type === "result" && words.length > SHOWN_RESULT_CHARACTERS;
  return `[${entry.isError ? "error" : type}] ${isCut ? `${words.slice(0, SHOWN_RESULT_CHARACTERS)}…` : words}`;
}
