import { Emitter } from "../platform/events";
import type { Task } from "../protocol/task";
import { type HubLink, workspaceFolders } from "./hub-link";

/** This workspace's, whatever the tree shows. */
export class UnfinishedTasks {
  readonly changes = new Emitter();
  all: Task[] = [];

  constructor(hub: HubLink) {
    hub.follow("tasks", async () => {
      const folders = workspaceFolders();
      const query = { folders: folders.length > 0 ? folders : undefined, limit: 0, brief: true };
      this.all = hub.failure ? [] : (await hub.request("tasks", query)).tasks;
      this.changes.fire();
    });
  }
}
