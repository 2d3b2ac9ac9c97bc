import { Emitter } from "../platform/events";
import type { ContextEntry, UpcomingWrite } from "../protocol/context";
import { DIRECTORY_LAG_MS, type SessionDirectory } from "./writer";

/** The writes that the editor shows: from when an agent asks for one until it is made, or the turn is over. */
export class UpcomingWrites {
  readonly changes = new Emitter();
  private readonly writes = new Map<string, { session: string; path: string; context: ContextEntry[]; at: number }>();

  constructor(private readonly directory: SessionDirectory) {}

  get all(): UpcomingWrite[] {
    return [...this.writes.values()].map(({ session, path, context }) => ({
      path,
      context,
      writer: this.directory.nameOf(session),
    }));
  }

  get isEmpty(): boolean {
    return this.writes.size === 0;
  }

  add(session: string, path: string, context: ContextEntry[]): void {
    this.writes.set(`${session}/${path}`, { session, path, context, at: Date.now() });
    this.changes.fire();
  }

  remove(session: string, path: string): void {
    if (this.writes.delete(`${session}/${path}`)) this.changes.fire();
  }

  endTurn(session: string): void {
    for (const write of this.writes.values()) if (write.session === session) this.remove(session, write.path);
  }

  /** Goes by the session's state, since some agents say nothing when a turn is interrupted. */
  sweep(): void {
    for (const { session, path, at } of this.writes.values()) {
      const isOver = (this.directory.stateOf(session) ?? "ready") === "ready";
      if (isOver && Date.now() - at > DIRECTORY_LAG_MS) this.remove(session, path);
    }
  }
}
