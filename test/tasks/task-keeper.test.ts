import assert from "node:assert/strict";
import { keeperRecordPath } from "../../src/keeper/client";
import { keeperRequests } from "../../src/keeper/messages";
import { writeJson } from "../../src/platform/files";
import { processes } from "../../src/platform/processes";
import { StateFolder } from "../../src/platform/state-folder";
import { Peer } from "../../src/protocol/peer";
import { TaskKeeper } from "../../src/tasks/run/task-keeper";
import { scratchFolderPerTest } from "../support/scratch";

const ID = "keeper";
const COMMAND = { program: "agent", args: [], cwd: "/", env: {} };
const IO = { stdin: "", stdoutPath: "out", stderrPath: "err" };
const FIRST_ATTEMPT = { format: 1, run: "attempt-1", exit: { code: 1, signal: null, at: 1, stopped: false } };

describe("a task's keeper that is asked for a second attempt", () => {
  const scratch = scratchFolderPerTest();

  /** Asks a mock, which does `onStart` in place of answering. */
  const askKeeperThat = async (onStart) => {
    const state = new StateFolder(scratch.path);
    const save = (record) => writeJson(keeperRecordPath(state, ID), record);
    save(FIRST_ATTEMPT);
    let hangUp: () => void;
    const serve = (peer) => {
      const supervise = () => ({ brief: { env: {} }, record: FIRST_ATTEMPT });
      const runHeadless = ({ run }) => onStart({ run, save, die: () => peer.close() });
      peer.serve(keeperRequests, { supervise, runHeadless }, () => {});
      hangUp = () => peer.close();
    };
    const server = await state.listen(ID, (address) => Peer.listen(address, serve));
    try {
      const keeper = new TaskKeeper(state, ID);
      await keeper.greeted;
      await keeper.start("attempt-2", COMMAND, IO);
      return keeper;
    } finally {
      hangUp();
      server.close();
    }
  };

  it("leaves its agent watched if it dies after starting it, and before answering", async () => {
    const agent = await processes.find(process.pid);

    const keeper = await askKeeperThat(({ run, save, die }) => {
      save({ format: 1, run, agent });
      die();
    });

    assert.deepEqual([keeper.env, keeper.record.run, await keeper.end()], [undefined, "attempt-2", undefined]);
  });

  it("is not taken to have started one if it dies first", async () => {
    const keeper = await askKeeperThat(({ die }) => die());

    assert.deepEqual([keeper.env, keeper.record.run], [undefined, "attempt-1"]);
  });

  it("passes on why it could not start one", async () => {
    await assert.rejects(
      askKeeperThat(() => assert.fail("no space left")),
      /no space left/,
    );
  });
});
