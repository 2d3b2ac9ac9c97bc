import { posix } from "node:path";
import * as vscode from "vscode";
import { messageOf } from "../../platform/errors";
import { oneLine } from "../../platform/text";
import { REMOTE_FILE_SCHEME } from "../../protocol/hosts/host";
import type { HostLink } from "../../protocol/hosts/host-link";
import { offer } from "../commands";

const MAX_TRIED = 20;

/** The first of these names that is a file on the host, tried from the session's folder and then among what it touched. */
export async function findOnHost(linkToHost: () => HostLink, names: string[], cwd: string, touched: string[]) {
  try {
    return await firstFileOn(linkToHost(), names, cwd, touched);
  } catch (error) {
    return void offer("warning", messageOf(error));
  }
}

async function firstFileOn(
  link: HostLink,
  names: string[],
  cwd: string,
  touched: string[],
): Promise<vscode.Uri | undefined> {
  const { bridge } = link.connected;
  const direct = names.map((name) =>
    name.startsWith("~/") ? posix.join(bridge.greeting.home, name.slice(2)) : posix.resolve("/", cwd, name),
  );
  const namesakes = touched.filter((path) => names.some((name) => path.endsWith(`/${name.replace(/^\.\//, "")}`)));
  const candidates = [...new Set([...direct, ...namesakes])].slice(0, MAX_TRIED);
  const sizes = await Promise.all(candidates.map((path) => bridge.sizeOf(path)));
  const path = candidates[sizes.findIndex((size) => size !== undefined)];
  if (!path) return void offer("warning", `There is no file ${oneLine(direct[0] ?? "", 300)} on ${link.host}.`);
  return vscode.Uri.from({ scheme: REMOTE_FILE_SCHEME, path: posix.resolve("/", path), query: link.host });
}
