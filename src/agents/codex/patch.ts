const FILE_HEADER = /^[ \t]*\*\*\* (?:Add File|Update File|Delete File|Move to): (.+)$/gm;

/** Every file that an `apply_patch` call adds, changes, deletes or moves to, as the model wrote its path. */
export function filesOfPatch(patch: string): string[] {
  return [...new Set([...patch.matchAll(FILE_HEADER)].map(([, path = ""]) => path.trim()))];
}
