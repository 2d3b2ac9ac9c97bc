import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import { entriesOf, isInside, peekJson, statOf, writeIfChanged, writeJson } from "../../platform/files";
import { fieldsOf, stringOf } from "../../platform/json";
import type { Session } from "../../protocol/session";
import { offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { pick } from "../pickers";
import { closeTabs, TOP_OF_FILE } from "../workspace";

const BRIEF = "hand-off.md";
const KEEP_MS = 7 * 86_400_000;

/** A brief is a file in the state folder, with its destination beside it, so that editing it outlasts a reload. */
export class HandOff implements vscode.CodeLensProvider {
  private readonly folder: string;

  constructor(private readonly services: EditorServices) {
    this.folder = services.hub.state.file("briefs");
    services.context.subscriptions.push(
      vscode.languages.registerCodeLensProvider({ scheme: "file", pattern: `**/briefs/*/${BRIEF}` }, this),
    );
  }

  async draft({ id, agent, cwd, host }: Session): Promise<void> {
    const { hub } = this.services;
    const choices = (await hub.request("agents", {}, host))
      .filter(({ installed }) => installed)
      .sort((a, b) => Number(a.id === agent) - Number(b.id === agent))
      .map((value) => ({ value, label: value.label, description: value.id === agent ? "in a new session" : "" }));
    if (choices.length === 0)
      throw new HandbellError("usage", "No agent is installed to hand it to. Install one first.");
    const taker = await pick("Choose the agent that takes over", choices);
    const { text } = await hub.request("brief", { id, agent });

    const path = join(this.folder, randomUUID(), BRIEF);
    writeJson(destinationFile(path), { version: 1, agent: taker.id, label: taker.label, cwd, host });
    writeIfChanged(path, text);
    await vscode.window.showTextDocument(vscode.Uri.file(path), { preview: false });
    void offer("info", `Edit the brief, then start ${taker.label} with it.`, {
      [`Start ${taker.label}`]: running("startHandOff", vscode.Uri.file(path)),
    });
    await this.prune();
  }

  async start(uri: vscode.Uri | undefined): Promise<unknown> {
    const destination = uri && this.destinationOf(uri);
    if (!destination) throw new HandbellError("usage", "No brief is waiting to be used. Hand Off writes one.");
    const document = await vscode.workspace.openTextDocument(uri);
    await document.save();
    const { agent, cwd, host } = destination;
    const session = await running("newSession", { agent, cwd, host, prompt: document.getText().trim() })();
    if (!session) return undefined;
    // The notification may still be there, and must not start a second agent.
    await rm(destinationFile(uri.fsPath), { force: true });
    await closeTabs(({ fsPath }) => fsPath === uri.fsPath, true);
    return session;
  }

  provideCodeLenses({ uri }: vscode.TextDocument): vscode.CodeLens[] {
    const label = this.destinationOf(uri)?.label;
    const command = { title: `$(play) Start ${label} with this brief`, command: "handbell.startHandOff" };
    return label ? [new vscode.CodeLens(TOP_OF_FILE, { ...command, arguments: [uri] })] : [];
  }

  private destinationOf({ fsPath }: vscode.Uri) {
    const saved = fieldsOf(isInside(this.folder, fsPath) && peekJson(destinationFile(fsPath)));
    const [agent, label, cwd, host] = [saved.agent, saved.label, saved.cwd, saved.host].map(stringOf);
    return agent && label ? { agent, label, cwd, host } : undefined;
  }

  private async prune(): Promise<void> {
    for (const { name } of entriesOf(this.folder)) {
      const editedAt = statOf(join(this.folder, name, BRIEF))?.mtimeMs ?? Date.now();
      if (Date.now() - editedAt > KEEP_MS) await rm(join(this.folder, name), { recursive: true, force: true });
    }
  }
}

function destinationFile(brief: string): string {
  return join(dirname(brief), "destination.json");
}
