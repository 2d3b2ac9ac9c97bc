import { hasCode } from "../errors";

const PAUSES_MS = [5, 10, 20, 40, 80, 160, 320];

/** Windows refuses to rename over a file while a reader or a virus scanner has it open, which is seldom for long. */
export function despiteReaders(replace: () => void, platform = process.platform): void {
  for (const pause of platform === "win32" ? PAUSES_MS : []) {
    try {
      replace();
      return;
    } catch (error) {
      if (!hasCode(error, "EPERM", "EACCES", "EBUSY")) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
    }
  }
  replace();
}
