// Over a remote connection SSH_AUTH_SOCK names a socket that dies with the connection, while a kept agent lives on.
// So the agent is given a link, which the next caller who has a socket repoints once the old one is dead.

import { once } from "node:events";
import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import type { Environment } from "./environment";
import { isDeleted } from "./files";
import type { StateFolder } from "./state-folder";

const SUFFIX = "-ssh.sock";

const linkOf = (state: StateFolder, keeperId: string) => state.socket(`${keeperId}-ssh`);

export function withLastingSshAgent(env: Environment, state: StateFolder, keeperId: string): Environment {
  if (!env.SSH_AUTH_SOCK || process.platform === "win32") return env;
  point(linkOf(state, keeperId), env.SSH_AUTH_SOCK);
  return { ...env, SSH_AUTH_SOCK: linkOf(state, keeperId) };
}

/** The link lies with the sockets, and may have been deleted with them. */
export function restoreSshAgent(env: Environment, state: StateFolder, keeperId: string): void {
  if (env.SSH_AUTH_SOCK && isDeleted(linkOf(state, keeperId))) withLastingSshAgent(env, state, keeperId);
}

export function forgetSshAgent(state: StateFolder, keeperId: string): void {
  if (process.platform !== "win32") rmSync(linkOf(state, keeperId), { force: true });
}

export async function reviveSshAgents(state: StateFolder, { SSH_AUTH_SOCK: socket }: Environment): Promise<void> {
  if (!socket || socket.endsWith(SUFFIX) || process.platform === "win32") return;
  const folder = dirname(state.socket("hub"));
  const links = readdirSync(folder).filter((name) => name.endsWith(SUFFIX));
  for (const link of links.map((name) => join(folder, name))) {
    if (!(await answers(link)) && (await answers(socket))) point(link, socket);
  }
}

function point(link: string, target: string): void {
  rmSync(link, { force: true });
  symlinkSync(target, link);
}

async function answers(path: string): Promise<boolean> {
  const socket = connect(path);
  const connected = await once(socket, "connect").catch(() => undefined);
  socket.destroy();
  return connected !== undefined;
}
