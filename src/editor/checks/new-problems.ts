import * as vscode from "vscode";
import { statOf } from "../../platform/files";
import { count, oneLine } from "../../platform/text";
import type { HubNotices } from "../../protocol/messages";
import type { ProblemsSeen } from "../../protocol/requests/checks";
import { notAmong } from "../../protocol/turns/check";
import { uriInWorkspace } from "../diagnostics";
import type { EditorServices } from "../editor-services";
import { textTabs } from "../workspace";
import { known, LanguageServices, type Reported } from "./language-services";

const MAX_REMEMBERED_FILES = 2000;
const MAX_LOOKS_OF_A_FILE = 10;
const MAX_FINDINGS = 200;

/** Tells which of the editor's problems a turn has caused. */
export class NewProblems {
  private readonly languageServices: LanguageServices;
  /** By a file's address, what was wrong with it at some times. */
  private readonly earlier = new Map<string, { at: number; messages: string[] }[]>();

  /** By a file's address, what turns have been found to have caused in it. */
  private readonly caused = new Map<string, Set<string>>();

  constructor(private readonly services: EditorServices) {
    this.languageServices = new LanguageServices(services.context);
  }

  answerHub(): void {
    const { hub, log } = this.services;
    hub.onNotice("noteProblems", (notice) => this.noteEarlier(notice).catch((error) => log.error(error)));
    hub.onNotice("lookForProblems", async (notice) => {
      const seen = await this.lookFor(notice);
      await hub.request("problemsSeen", { id: notice.id, ...seen }).catch(() => {});
    });
  }

  private async noteEarlier({ at, paths }: HubNotices["noteProblems"]): Promise<void> {
    if (paths.length === 0) {
      const troubled = vscode.languages.getDiagnostics().filter(([uri]) => known(uri).length > 0);
      const uris = [
        ...troubled.slice(0, MAX_REMEMBERED_FILES / 2).map(([uri]) => uri),
        ...textTabs().map(({ uri }) => uri),
      ];
      for (const uri of uris) this.remember(uri, at, known(uri));
      return;
    }
    const uris = paths.flatMap((path) => uriInWorkspace(path) ?? []);
    const found = await this.languageServices.lookAt(uris);
    // The agent may have been quicker than the language service.
    if (uris.some(({ fsPath }) => (statOf(fsPath)?.mtimeMs ?? at) >= at)) return;
    for (const [index, uri] of uris.entries()) if (Array.isArray(found[index])) this.remember(uri, at, found[index]);
    this.services.log.info(`Noted the problems that ${count(uris.length, "file")} had before a turn.`);
  }

  private async lookFor({ paths, level, since }: HubNotices["lookForProblems"]): Promise<ProblemsSeen> {
    const seen: Required<ProblemsSeen> = { findings: [], unmended: [], unseen: [] };
    const files = paths.flatMap((path) => {
      const uri = uriInWorkspace(path);
      if (!uri) seen.unseen.push({ path, reason: "It is outside the window's folders." });
      return uri ? { path, uri } : [];
    });
    const found = await this.languageServices.lookAt(files.map(({ uri }) => uri));
    for (const [index, { path, uri }] of files.entries()) {
      const reported = found[index] ?? [];
      if (typeof reported === "string") {
        seen.unseen.push({ path, reason: reported });
        continue;
      }
      const before = this.earlier.get(uri.toString())?.findLast(({ at }) => at <= since)?.messages ?? [];
      const wanted = reported.filter((one) => level === "warning" || one.level === "error");
      const arisen = new Set(notAmong(wanted, before, (one) => one.message));
      const blamed = wanted.filter((one) => arisen.has(one) || this.caused.get(uri.toString())?.has(one.message));
      for (const one of blamed)
        seen[arisen.has(one) ? "findings" : "unmended"].push({
          path,
          line: one.line,
          message: oneLine(one.message, 500),
        });
      if (blamed.length === 0) this.caused.delete(uri.toString());
      else this.caused.set(uri.toString(), new Set(blamed.map(({ message }) => message)));
      this.remember(uri, Date.now(), reported);
    }
    return { ...seen, findings: seen.findings.slice(0, MAX_FINDINGS), unmended: seen.unmended.slice(0, MAX_FINDINGS) };
  }

  private remember(uri: vscode.Uri, at: number, reported: Reported[]): void {
    const key = uri.toString();
    const looks = [...(this.earlier.get(key) ?? []), { at, messages: reported.map(({ message }) => message) }];
    this.earlier.delete(key);
    this.earlier.set(key, looks.sort((a, b) => a.at - b.at).slice(-MAX_LOOKS_OF_A_FILE));
    if (this.earlier.size > MAX_REMEMBERED_FILES) this.earlier.delete(this.earlier.keys().next().value ?? "");
  }
}
