import { basename, posix, resolve, sep } from "node:path";
import * as vscode from "vscode";
import { expandHome, ownEnvironment } from "../../platform/environment";
import { statOf } from "../../platform/files";
import { oneLine } from "../../platform/text";
import type { Entry } from "../../protocol/conversation";
import type { HostLink } from "../../protocol/hosts/host-link";
import { offer } from "../commands";
import { withoutIcons } from "../plain-text";
import { doubtfulNamesIn } from "./page/references";
import { findOnHost } from "./remote-references";

const LINE = /(?::|#L)(\d+)(?:[:C-]L?\d+)*$/;
/** A mention's `@`, a diff's `a/` and a heading's anchor. */
const DECORATIONS = /^(@|[ab]\/)|#[^/]*$/g;
/** Merely looking at a network path would have Windows log in to its host. */
const NETWORK_PATH = /^[\\/]([\\/]|\?\?)/;
const MAX_CANDIDATES = 2000;
const MAX_NAMESAKES = 200;

/** The files that one conversation names, as in `src/cart.ts:7`. */
export class FileReferences {
  private cwd = "";
  /** Those that its loaded calls read or changed. */
  private readonly touched = new Set<string>();

  /** `changedFiles` covers the parts of the conversation that are not loaded. */
  constructor(
    private readonly changedFiles: () => Promise<string[]>,
    /** For a conversation on another machine. */
    private readonly linkToHost?: () => HostLink,
  ) {}

  /** Takes note of a page of entries, and gives the doubtful names in it that are files. */
  learn(entries: Entry[], cwd: string): string[] {
    this.cwd = cwd;
    for (const call of entries.filter((entry) => entry.kind === "call")) {
      if (call.tool === "read" && call.subject)
        this.touched.add((this.linkToHost ? posix.resolve : resolve)(cwd, call.subject));
      for (const { path, movedTo = path } of call.edits ?? []) this.touched.add(movedTo);
    }
    const candidates = new Set(entries.flatMap((entry) => (entry.kind === "call" ? [] : doubtfulNamesIn(entry.text))));
    if (this.linkToHost)
      return [...candidates].filter((name) => this.touched.values().some((path) => path.endsWith(`/${name}`)));
    return [...candidates]
      .slice(-MAX_CANDIDATES)
      .filter((name) => isFile(name, this.pathOf(name)) || filesEndingIn(name, this.touched).length > 0);
  }

  async open(reference: string): Promise<void> {
    const typed = reference.replace(LINE, "").replace(/^file:\/\/(\/(?=[a-z]:))?/i, "");
    const bare = typed.replace(DECORATIONS, "");
    const line = Math.max(0, Number(LINE.exec(reference)?.[1] ?? 1) - 1);
    const show = (uri: vscode.Uri) =>
      vscode.commands.executeCommand("vscode.open", uri, { selection: new vscode.Range(line, 0, line, 0) });
    if (this.linkToHost) {
      const uri = await findOnHost(this.linkToHost, [typed, bare], this.cwd, [...this.touched]);
      return void (uri && (await show(uri)));
    }
    const written = !isFile(typed, this.pathOf(typed)) && isFile(bare, this.pathOf(bare)) ? bare : typed;
    const paths = isFile(written, this.pathOf(written)) ? [this.pathOf(written)] : await this.namesakesOf(written);
    if (paths.length === 0)
      return offer("warning", `There is no file ${oneLine(this.pathOf(written), 300)} on this machine.`);
    const choices = paths.map((path) => ({ path, label: withoutIcons(vscode.workspace.asRelativePath(path)) }));
    const placeHolder = "Several files have this name. Choose one";
    const choice = paths.length === 1 ? choices[0] : await vscode.window.showQuickPick(choices, { placeHolder });
    if (choice) await show(vscode.Uri.file(choice.path));
  }

  private pathOf(written: string): string {
    return written.startsWith("~/") ? expandHome(written, ownEnvironment()) : resolve(this.cwd, written);
  }

  /** A model often leaves out a file's folders. What the session touched is then the likeliest. */
  private async namesakesOf(written: string): Promise<string[]> {
    if (NETWORK_PATH.test(written)) return [];
    const touched = filesEndingIn(written, [...this.touched, ...(await this.changedFiles().catch(() => []))]);
    if (touched.length > 0) return touched;
    const pattern = new vscode.RelativePattern(this.cwd, `**/${basename(written).replace(/[[\]{}*?]/g, "?")}`);
    const found = await vscode.workspace.findFiles(pattern, "**/node_modules/**", MAX_NAMESAKES);
    return filesEndingIn(written, found.map(({ fsPath }) => fsPath).sort());
  }
}

function isFile(written: string, path = written): boolean {
  return !NETWORK_PATH.test(written) && Boolean(statOf(path)?.isFile());
}

function filesEndingIn(written: string, paths: Iterable<string>): string[] {
  const ending = sep + written.replace(/^\.\//, "").replaceAll("/", sep);
  return [...new Set([...paths].filter((path) => path.endsWith(ending)))].filter((path) => isFile(path));
}
