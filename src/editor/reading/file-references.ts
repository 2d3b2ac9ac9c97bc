import { resolve } from "node:path";
import * as vscode from "vscode";
import { expandHome, ownEnvironment } from "../../platform/environment";
import { statOf } from "../../platform/files";
import { oneLine } from "../../platform/text";
import { offer } from "../commands";

const LINE = /(?::|#L)(\d+)(?:[:C-]L?\d+)*$/;
/** Merely looking at a network path would have Windows log in to its host. */
const NETWORK_PATH = /^[\\/]([\\/]|\?\?)/;

/** Opens a file that a transcript names, as in `src/cart.ts:7`. */
export async function openFileReference(reference: string, cwd: string): Promise<void> {
  const written = reference.replace(LINE, "").replace(/^file:\/\/(\/(?=[a-z]:))?/i, "");
  const path = written.startsWith("~/") ? expandHome(written, ownEnvironment()) : resolve(cwd, written);
  if (NETWORK_PATH.test(written) || !statOf(path)?.isFile())
    return offer("warning", `There is no file ${oneLine(path, 300)} on this machine.`);
  const line = Math.max(0, Number(LINE.exec(reference)?.[1] ?? 1) - 1);
  const selection = new vscode.Range(line, 0, line, 0);
  await vscode.commands.executeCommand("vscode.open", vscode.Uri.file(path), { selection });
}
