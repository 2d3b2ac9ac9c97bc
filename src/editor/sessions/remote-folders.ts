import { posix } from "node:path";
import type { HubLink } from "../hub-link";
import { askText, pick } from "../pickers";

const LOOKED_AT_SESSIONS = 200;

/** One in which agents have worked lately, or one that is typed. */
export async function pickFolderOn({ hosts }: HubLink, host: string): Promise<string> {
  const { hub, bridge } = hosts.named(host).connected;
  const { sessions } = await hub.request("sessions", { limit: LOOKED_AT_SESSIONS });
  const folders = [...new Set(sessions.flatMap(({ cwd, worktree }) => (cwd && !worktree ? cwd : [])))];
  const choices = [
    ...folders.map((value) => ({ value, label: posix.basename(value), description: value, icon: "folder" })),
    { value: "", label: "Another folder…", icon: "edit" },
  ];
  const known = folders.length > 0 && (await pick(`Choose a folder on ${host}`, choices));
  return (
    known ||
    posix.resolve(
      bridge.greeting.home,
      (await askText(`The folder on ${host}, such as ~/shop`)).trim().replace(/^~(\/|$)/, ""),
    )
  );
}
