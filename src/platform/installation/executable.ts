// The program that runs Handbell's code: an editor's Electron, or a Node. It is borrowed, so it may change or vanish.
import { existsSync } from "node:fs";
import { statOf } from "../files";
import { compareVersions } from "../versions";

export const MINIMUM_NODE = "22.18.0";
/** Enough for a few editors and a Node. */
const MAX_REMEMBERED = 4;

const identityOfOwn = () => {
  const stats = statOf(process.execPath);
  return stats && `${stats.ino} ${stats.mtimeMs}`;
};
const identityAtStart = identityOfOwn();

/** False once an AppImage has been closed, or an update has put another file in its place. */
export function isOwnExecutableIntact(): boolean {
  return identityAtStart !== undefined && identityOfOwn() === identityAtStart;
}

/** Those that could run Handbell now, best first: this process's own, then those that ran it before. */
export function usableExecutables(earlier: string[]): string[] {
  const own = compareVersions(process.versions.node, MINIMUM_NODE) >= 0 ? [process.execPath] : [];
  return [...new Set([...own, ...earlier])].filter((path) => existsSync(path)).slice(0, MAX_REMEMBERED);
}

/** For `node -e`: exits with 0 if that Node is new enough. It has no character that a shell or cmd would act on in quotes. */
export const IS_NEW_ENOUGH = `process.exit(process.versions.node.localeCompare('${MINIMUM_NODE}', 'en', { numeric: true }) === -1 ? 1 : 0)`;

export function explainNoExecutable(last: string): string {
  return (
    `Handbell cannot start: it ran on ${last}, which is gone, and the PATH has no Node.js ${MINIMUM_NODE} or later. ` +
    "Open your editor with Handbell, or install Node.js."
  );
}
