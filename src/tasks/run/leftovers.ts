import { rmSync } from "node:fs";
import { keepersOnRecord } from "../../keeper/client";
import type { StateFolder } from "../../platform/state-folder";
import { hasEnded } from "../../protocol/task";
import type { TaskRecords } from "../records";
import { scratchOf } from "./attempt";
import { TaskKeeper } from "./task-keeper";

/** A hub that was killed just after it had recorded a task's end has not let that task's keeper go. */
export async function releaseKeepersOfEndedTasks(state: StateFolder, records: TaskRecords): Promise<void> {
  const onRecord = keepersOnRecord(state);
  const left = [...records.all.values()].filter(({ task, keeper }) => hasEnded(task.state) && onRecord.has(keeper));
  await Promise.all(
    left.map(async ({ task, keeper: id }) => {
      const keeper = new TaskKeeper(state, id);
      await keeper.greeted;
      await keeper.release();
      rmSync(scratchOf({ folder: records.file(task.id) }), { recursive: true, force: true });
    }),
  );
}
