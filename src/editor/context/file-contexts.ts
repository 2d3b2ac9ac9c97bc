import { dirname } from "node:path";
import * as vscode from "vscode";
import { batched } from "../../platform/scheduling";
import { count } from "../../platform/text";
import type { ContextEntry, Problem } from "../../protocol/context";
import type { HubLink } from "../hub-link";

const RULE_FILES = [
  "**/AGENTS.{yaml,yml,md}",
  "**/{.cursor,.claude}/rules/**",
  "**/.github/instructions/**",
  // A folder that is deleted or moved gives no event for the files in it.
  "**/{.cursor,.claude,.github}",
];
const BURST_MS = 50;

type FileContext = { context: ContextEntry[]; problems: Problem[] };

/** The context of each open file, asked for again when rule files change, and the CodeLens that sums it up. */
export class FileContexts implements vscode.CodeLensProvider {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;
  readonly onDidChangeCodeLenses = this.changes.event;
  private readonly known = new Map<string, FileContext>();
  private readonly listeners: vscode.Disposable;

  constructor(private readonly hub: HubLink) {
    // The short wait also lets a changed setting reach the hub first.
    const reread = batched(BURST_MS, () => {
      this.known.clear();
      this.changes.fire();
    });
    hub.follow(undefined, async () => reread());
    const watchers = RULE_FILES.map((pattern) => vscode.workspace.createFileSystemWatcher(pattern));
    this.listeners = vscode.Disposable.from(
      this.changes,
      ...watchers.flatMap((watcher) => [
        watcher,
        watcher.onDidChange(reread),
        watcher.onDidCreate(reread),
        watcher.onDidDelete(reread),
      ]),
      // The watchers see nothing above the workspace's folders.
      vscode.workspace.onDidSaveTextDocument((document) => isRuleFile(document) && reread()),
      vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("handbell") && reread()),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.known.delete(uri.toString())),
      vscode.languages.registerCodeLensProvider({ scheme: "file" }, this),
    );
  }

  async of(uri: vscode.Uri): Promise<FileContext> {
    const folder = vscode.workspace.getWorkspaceFolder(uri)?.uri.fsPath ?? dirname(uri.fsPath);
    const answer = this.known.get(uri.toString()) ?? (await this.hub.request("context", { path: uri.fsPath, folder }));
    this.known.set(uri.toString(), answer);
    return answer;
  }

  async provideCodeLenses({ uri }: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    if (!vscode.workspace.getConfiguration("handbell").get("rules.codeLens")) return [];
    const { context } = await this.of(uri).catch(() => ({ context: [] }));
    const kinds = Map.groupBy(
      context.filter(({ general }) => !general),
      ({ kind }) => kind,
    );
    const title = (["rule", "decision"] as const)
      .flatMap((kind) => (kinds.has(kind) ? count(kinds.get(kind)?.length ?? 0, kind) : []))
      .join(" · ");
    const command = { title, command: "handbell.showContext", arguments: [uri] };
    return title ? [new vscode.CodeLens(new vscode.Range(0, 0, 0, 0), command)] : [];
  }

  dispose(): void {
    this.listeners.dispose();
  }
}

function isRuleFile(document: vscode.TextDocument): boolean {
  return (
    vscode.languages.match(
      RULE_FILES.map((pattern) => ({ pattern })),
      document,
    ) > 0
  );
}
