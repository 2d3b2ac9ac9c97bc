import { existsSync } from "node:fs";
import { startDetached } from "../platform/installation/detached";
import type { Log } from "../platform/log";
import type { StateFolder } from "../platform/state-folder";

const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 60_000;

/** Starts a hub when the keeper has been without one for a moment, waiting longer after each try. */
export class HubWatch {
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly state: StateFolder,
    private readonly log: Log,
  ) {}

  hubIsHere(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  hubIsNeeded(delayMs = FIRST_DELAY_MS): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.hubIsNeeded(Math.min(delayMs * 4, LONGEST_DELAY_MS));
      if (!existsSync(this.state.path)) return;
      startDetached(this.state, "handbell-hub.js").catch((error) => this.log("Could not restart the hub", error));
    }, delayMs);
  }
}
