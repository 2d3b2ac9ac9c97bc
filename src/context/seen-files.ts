import { type FileVersion, type FileVersions, isAbsent, isSame, stampOf } from "./file-versions";
import { remember } from "./recent";

/** Each is looked at before and after every shell command. */
const MAX_FILES = 2000;
/** A formatter that a hook or a watcher runs comes this soon after the write. */
const FORMATTING_MS = 30_000;

interface Sighting {
  version: FileVersion;
  /** `hold`: a write of the file was held before the model had read it, so no diff would mean anything to it. */
  by: "read" | "write" | "hold";
  /** The user or another agent has been at the file since, so what differs cannot be put down to this one. */
  isTouched?: boolean;
}

/** A change on disk that a model has not seen. */
export interface UnseenChange {
  isDeleted: boolean;
  /** The lines of a unified diff, where one can be made. */
  diff?: string[];
  /** To be called once the model has been told. */
  markSeen(): void;
}

/** The files as one model last saw them. What its own commands and formatters change counts as seen. */
export class SeenFiles {
  private readonly sightings = new Map<string, Sighting>();
  /** The hooks of earlier releases tell of the end of some commands, and never of a start. */
  private commands = 0;

  constructor(private readonly versions: FileVersions) {}

  has(path: string): boolean {
    return this.sightings.has(path);
  }

  /** With `excerpt`, the model may have got only a part, and a change outside that part is still news to it. */
  noteRead(path: string, excerpt?: string): void {
    const [earlier, version] = [this.sightings.get(path), this.versions.take(path)];
    if (excerpt !== undefined && earlier && earlier.by !== "hold" && !isSame(earlier.version, version)) {
      const isShown = (line: string) => !/^[ +]/.test(line) || excerpt.includes(line.slice(1).trim());
      if (!this.versions.diff(earlier.version, version)?.every(isShown)) return;
    }
    this.note(path, version, "read");
  }

  noteWrite(path: string): void {
    // Someone saved after the write was checked, as while the agent asked for permission. An edit keeps that, unseen.
    if (!this.sightings.get(path)?.isTouched) this.note(path, this.versions.take(path), "write");
  }

  noteHold(path: string): void {
    if (!this.has(path)) this.note(path, this.versions.take(path), "hold");
  }

  noteTouch(path: string): void {
    const sighting = this.sightings.get(path);
    if (sighting) sighting.isTouched = true;
  }

  /** What has changed by now is not the command's doing. */
  startCommand(): void {
    this.commands++;
    for (const [path, sighting] of this.sightings)
      sighting.isTouched = stampOf(path) !== sighting.version.stamp && !this.catchUp(path, sighting).isSeen;
  }

  endCommand(isBeingEdited: (path: string) => boolean): void {
    if (this.commands === 0) return;
    this.commands--;
    for (const [path, sighting] of this.sightings) {
      if (sighting.isTouched || isBeingEdited(path) || stampOf(path) === sighting.version.stamp) continue;
      sighting.version = this.versions.take(path);
    }
  }

  /** Of a file that the model has never seen, all that is there is news. */
  changeOf(path: string): UnseenChange | undefined {
    const earlier = this.sightings.get(path);
    const { now, isSeen } = earlier ? this.catchUp(path, earlier) : { now: this.versions.take(path), isSeen: false };
    if (isSeen) return undefined;
    const isKnown = earlier && earlier.by !== "hold";
    return {
      isDeleted: isAbsent(now),
      diff: isKnown ? this.versions.diff(earlier.version, now) : undefined,
      // The model may have read the file meanwhile.
      markSeen: () => this.sightings.get(path) === earlier && this.note(path, now, isKnown ? "read" : "hold"),
    };
  }

  /** A save that changed nothing is no change, and neither is a formatter's work on what the agent has just written. */
  private catchUp(path: string, sighting: Sighting): { now: FileVersion; isSeen: boolean } {
    const { version, by, isTouched } = sighting;
    const now = this.versions.take(path);
    const mayBeFormatted = by === "write" && !isTouched && now.changedAt - version.changedAt < FORMATTING_MS;
    const isSeen = isSame(version, now) || (mayBeFormatted && this.versions.differInLayoutOnly(version, now));
    if (isSeen) Object.assign(sighting, { version: now, isTouched: false });
    return { now, isSeen };
  }

  private note(path: string, version: FileVersion, by: Sighting["by"]): void {
    remember(this.sightings, path, { version, by }, MAX_FILES);
  }
}
