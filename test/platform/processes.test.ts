import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isRunning, lineageOf, processes, runningSince } from "../../src/platform/processes";
import { parseLocks } from "../../src/platform/processes/linux";
import { parseLsof, parsePs } from "../../src/platform/processes/macos";
import { cachedListing } from "../../src/platform/processes/probe";
import { parseCim } from "../../src/platform/processes/windows";
import { SCRATCH } from "../support/tools";

describe("what systems say of processes", () => {
  it("reads Linux's exclusive locks, and not shared or awaited ones", () => {
    const table = [
      "1: FLOCK  ADVISORY  WRITE 33 fe:00:1540576 0 EOF",
      "1: -> FLOCK  ADVISORY  WRITE 34 fe:00:1540576 0 EOF",
      "2: POSIX  ADVISORY  READ 35 08:01:77 128 128",
      "13: OFDLCK ADVISORY  WRITE -1 103:1a2:78 0 EOF",
    ];
    assert.deepEqual(parseLocks(table.join("\n")), [
      { pid: 33, device: 0xfe00, inode: 1540576 },
      { pid: undefined, device: 0x1103a2, inode: 78 },
    ]);
  });

  it("reads macOS's ps, less zombies", () => {
    const rows = [
      "  501     1 Ss   Tue Mar  3 09:05:07 2026     /Applications/My App.app/codex resume  x",
      "  502   501 Z+   Tue Mar  3 09:05:08 2026     (node)",
    ];
    assert.deepEqual(parsePs(rows.join("\n")), [
      {
        pid: 501,
        parentPid: 1,
        start: "Tue Mar  3 09:05:07 2026",
        startedAt: Date.UTC(2026, 2, 3, 9, 5, 7),
        command: "/Applications/My App.app/codex resume  x",
      },
    ]);
  });

  it("reads macOS's lsof, whatever a path holds", () => {
    const output = "p70\0\nf9\0n/a b/one.lock\0\nf10\0n/line\np1\0\np71\0\nf4\0n/é.lock\0\n";
    assert.deepEqual(Object.fromEntries(parseLsof(output)), { "/a b/one.lock": 70, "/line\np1": 70, "/é.lock": 71 });
  });

  it("reads Windows's process list", () => {
    const command = '"C:\\Program Files\\codex.exe" exec';
    const row = { ProcessId: 8, ParentProcessId: 4, CommandLine: command, Created: 1772528707000 };
    assert.deepEqual(parseCim(JSON.stringify([row])), [
      { pid: 8, parentPid: 4, start: "1772528707000", startedAt: 1772528707000, command },
    ]);
  });

  it("goes by the name of a Windows process that runs as an administrator", () => {
    const row = { ProcessId: 8, ParentProcessId: 4, Name: "claude.exe", CommandLine: null, Created: 1 };
    assert.equal(parseCim(JSON.stringify([row]))[0].command, "claude.exe");
  });
});

describe("a listing of processes that is kept for a while", () => {
  const infoOf = (pid: number, start = "1") => ({ pid, start, parentPid: 1, startedAt: 1, command: "" });
  const answering = (...answers) => cachedListing("ps", async () => answers.shift(), Number.POSITIVE_INFINITY);

  it("is not used for a process that has only just started", async () => {
    const listing = answering(...["old", "new"].map((start) => [infoOf(process.pid, start)]));
    const startOf = async (fresh: boolean) => (await listing.find(process.pid, fresh)).start;
    assert.deepEqual([await startOf(false), await startOf(false), await startOf(true)], ["old", "old", "new"]);
  });

  it("leaves out what has ended", async () => {
    const { pid } = spawnSync(process.execPath, ["--version"]);
    assert.deepEqual(await answering([infoOf(pid), infoOf(process.pid)]).list(false), [infoOf(process.pid)]);
  });

  it("neither believes nor keeps an answer that lacks the asker", async () => {
    const listing = answering([], [infoOf(process.pid)]);
    await assert.rejects(listing.list(false), /because ps did not list/);
    assert.equal((await listing.list(false)).length, 1);
  });
});

describe("this system's processes", () => {
  let folder: string;
  let child;
  beforeEach(() => {
    folder = mkdtempSync(join(SCRATCH, "handbell-"));
  });
  afterEach(() => {
    child?.kill("SIGKILL");
    rmSync(folder, { recursive: true });
  });

  const startHolding = async (path: string) => {
    const script = 'open(F, "<", $ARGV[0]); flock(F, 6) or die; $| = 1; print "held"; sleep 600';
    child = spawn("perl", ["-e", script, path], { stdio: ["ignore", "pipe", "inherit"] });
    await once(child.stdout, "data");
  };
  const kill = () => Promise.all([once(child, "exit"), child.kill("SIGKILL")]);
  const emptyFile = (name: string) => {
    writeFileSync(join(folder, name), "");
    return join(folder, name);
  };

  it("names a lock's holder, and none for a file that is merely there or whose holder was killed", async () => {
    const paths = [emptyFile("held.lock"), emptyFile("free.lock"), join(folder, "missing.lock")];
    await startHolding(paths[0]);
    assert.deepEqual([...(await processes.lockHolders(paths, "perl"))], [[paths[0], child.pid]]);

    await kill();
    assert.equal((await processes.lockHolders(paths, "perl")).size, 0);
  });

  it("knows a process by its start as well as its pid", async () => {
    await startHolding(emptyFile("held.lock"));
    const [info, parent] = await lineageOf(child.pid);
    assert.equal(parent.pid, process.pid);
    assert.deepEqual([await isRunning(info), await isRunning({ ...info, start: "1" })], [true, false]);
    assert.equal(await runningSince(child.pid, Date.now() - 60_000), undefined);

    await kill();
    assert.equal(await isRunning(info), false);
  });
});
