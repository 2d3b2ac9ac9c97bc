import { stepsTo } from "../files-on-disk";

export const USER = "user";

/** Something that may change files: a write of one path, or a shell command, which has none. */
interface Deed {
  /** The user, or the session or task. */
  by: string;
  path?: string;
  /** How many of its kind have yet to end. */
  running: number;
  tick: number;
  /** The file had another change, which no scan has seen. */
  isOverAnother?: boolean;
}

/** Who may have changed a checkout's files since they were last scanned, as far as hooks and the editor have told. */
export class Authorship {
  private readonly deeds = new Map<string, Deed>();
  private tick = 0;

  begin(by: string, path?: string): void {
    const deed = this.deedOf(by, path);
    // A write that is held or refused has no end, and its second try must not leave one running.
    deed.running = path === undefined ? deed.running + 1 : 1;
  }

  end(by: string, path?: string): void {
    const deed = this.deedOf(by, path);
    deed.running = Math.max(0, deed.running - 1);
  }

  isRunning(by: string, path: string): boolean {
    return Boolean(this.deeds.get(keyOf(by, path))?.running);
  }

  /** For a save of a file that has changed since the last scan. That may be the user's own last save. */
  beginOverChange(path: string): void {
    const isOwn = this.deeds.has(keyOf(USER, path));
    this.begin(USER, path);
    this.deedOf(USER, path).isOverAnother ||= !isOwn;
  }

  /** What was refused or interrupted never ends by itself. */
  endAllOf(by: string): void {
    for (const deed of this.deeds.values())
      if (deed.by === by && deed.running > 0) Object.assign(deed, { running: 0, tick: ++this.tick });
  }

  /** To be called as a scan starts. Gives what to call once its changes have been judged. */
  beforeScan(): () => void {
    const { tick } = this;
    return () => {
      for (const [key, deed] of this.deeds) if (deed.running === 0 && deed.tick <= tick) this.deeds.delete(key);
    };
  }

  /** Nothing if it cannot be told. `working` are the sessions and tasks with an open turn in the checkout. */
  authorOf(path: string, working: string[]): string | undefined {
    const deedOf = (by: string, place?: string) => this.deeds.get(keyOf(by, place));
    const writes = working.flatMap((by) => deedOf(by, path) ?? []);
    const made = writes.filter(({ running }) => running === 0);
    if (deedOf(USER, path)?.isOverAnother) return undefined;
    // The user may have moved or deleted a whole folder.
    if (stepsTo(path).some((place) => deedOf(USER, place))) return made.length > 0 ? undefined : USER;
    const commands = working.flatMap((by) => deedOf(by) ?? []);
    const suspects = made.length > 0 ? made : [...writes, ...commands];
    const names = new Set(suspects.length > 0 ? suspects.map(({ by }) => by) : working);
    return names.size === 1 ? [...names][0] : undefined;
  }

  private deedOf(by: string, path: string | undefined): Deed {
    const deed = this.deeds.get(keyOf(by, path)) ?? { by, path, running: 0, tick: 0 };
    deed.tick = ++this.tick;
    this.deeds.set(keyOf(by, path), deed);
    return deed;
  }
}

const keyOf = (by: string, path = "") => `${by}\0${path}`;
