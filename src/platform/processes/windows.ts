import { closeSync, openSync, readSync } from "node:fs";
import { hasCode } from "../errors";
import { listOf, numberOf, stringOf } from "../json";
import { POWERSHELL } from "../windows/programs";
import { cachedListing, outputOf, type ProcessInfo, type ProcessProbe } from "./probe";

// What this user runs as an administrator hides its command line, but not its name or its logon session.
const LIST_PROCESSES = `[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
$session = (Get-Process -Id $PID).SessionId
ConvertTo-Json -Compress @(Get-CimInstance Win32_Process |
  Where-Object { $_.CreationDate -and ($_.CommandLine -or $_.SessionId -eq $session) } |
  Select-Object ProcessId, ParentProcessId, Name, CommandLine,
    @{n='Created'; e={([DateTimeOffset]$_.CreationDate).ToUnixTimeMilliseconds()}})`;

async function listProcesses(): Promise<ProcessInfo[]> {
  const script = Buffer.from(LIST_PROCESSES, "utf16le").toString("base64");
  return parseCim(await outputOf(POWERSHELL, ["-NoProfile", "-NonInteractive", "-EncodedCommand", script]));
}

export const windowsProbe: ProcessProbe = {
  ...cachedListing(POWERSHELL, listProcesses, 30_000),

  // Windows has no documented way to read another process's folder or environment.
  folderOf: async () => undefined,
  environmentOf: async () => undefined,
  startedWith: async () => [],

  lockHolders: async (paths) => new Map(paths.filter(isLocked).map((path) => [path, undefined])),
};

export function parseCim(output: string): ProcessInfo[] {
  return listOf(JSON.parse(output.trim() || "[]")).map((row) => ({
    pid: numberOf(row.ProcessId) ?? 0,
    parentPid: numberOf(row.ParentProcessId) ?? 0,
    start: String(row.Created),
    startedAt: numberOf(row.Created) ?? 0,
    command: stringOf(row.CommandLine) ?? stringOf(row.Name) ?? "",
  }));
}

/** Locks are mandatory here: reading a locked range fails, even past the end of the file. */
function isLocked(path: string): boolean {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    readSync(descriptor, Buffer.alloc(1));
    return false;
  } catch (error) {
    return hasCode(error, "EBUSY");
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
