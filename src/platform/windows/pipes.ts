// Pipes have one namespace for the whole machine, which every user can list and add to. Whoever took a known name while
// our server was away would be sent callers' environments, and could answer their hooks. So each server has a name that
// nobody could foresee, and clients learn it from a file in the state folder that lasts only as long as the server.
import { closeSync, constants, openSync, rmSync, writeSync } from "node:fs";
import type { Server } from "node:net";
import { dirname } from "node:path";
import { makePrivateFolder, peekJson } from "../files";
import { fieldsOf, numberOf, stringOf } from "../json";
import { canSignal } from "../processes/probe";

/** libuv's `UV_FS_O_TEMPORARY`, for which Node has no name: Windows deletes the file when its opener ends, however it ends. */
const DELETE_ON_CLOSE = process.platform === "win32" ? 0x40 : 0;

const newPipeName = () => `\\\\.\\pipe\\handbell-${crypto.randomUUID()}`;

/** The pipe that `signpost` names. If its server is gone, one on which nobody listens. */
export function pipeNamedIn(signpost: string): string {
  const { pipe, pid } = fieldsOf(peekJson(signpost));
  // A power cut leaves the file behind.
  return (canSignal(numberOf(pid) ?? 0) && stringOf(pipe)) || newPipeName();
}

export async function listenOnNewPipe(signpost: string, listen: (pipe: string) => Promise<Server>): Promise<Server> {
  const pipe = newPipeName();
  const server = await listen(pipe);
  makePrivateFolder(dirname(signpost));
  const file = openSync(signpost, constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | DELETE_ON_CLOSE, 0o600);
  writeSync(file, JSON.stringify({ pipe, pid: process.pid }));
  return server.once("close", () => {
    closeSync(file);
    if (!DELETE_ON_CLOSE) rmSync(signpost, { force: true });
  });
}
