import { join, resolve } from "node:path";
import { HandbellError } from "../../platform/errors";
import { isFolder, isInside } from "../../platform/files";
import type { Git } from "../../platform/git";
import { oneLine } from "../../platform/text";
import type { Consent, UndoWish } from "../../protocol/requests/turns";
import { describeObstacles, type Undoing } from "../../protocol/turns/turn";
import { listFiles } from "../../protocol/worktrees/worktree";
import { treeWithFiles } from "../files-on-disk";
import { mergeCommits } from "../merge";
import type { CheckoutWriter } from "../writing/checkout-writer";
import { USER } from "./authorship";
import { layersOf, movesIn } from "./change-layers";
import { type Change, changesInRawDiff, shortDigestOf, treeOfSide } from "./checkpoint-store";
import { notesOn } from "./turn-changes";
import type { TurnLog, TurnRecord } from "./turn-log";
import type { TurnRecorder } from "./turn-recorder";

const UNRECORDABLE =
  "Nothing was changed. Handbell cannot write in its state folder, so this could not be taken back. Is the disk full?";
const UNRECORDED = "This could not be written down, so it can be taken back only until Handbell restarts.";

export interface NumberedTurn {
  record: TurnRecord;
  turn: number;
}

interface Dependencies {
  turnLog: TurnLog;
  recorder: TurnRecorder;
  writer: CheckoutWriter;
  isUnsaved(path: string): boolean;
}

interface Plan extends Pick<Undoing, "unknown"> {
  /** What is to be taken out. */
  changes: Change[];
  noteDone(applied: Change[]): void;
}

/** Takes a turn's changes out of the files as they are now, and puts them back. */
export class TurnUndoing {
  constructor(private readonly dependencies: Dependencies) {}

  /** `refuseIfWorking` is asked at the last moment. */
  undo(numbered: NumberedTurn, wish: UndoWish & Consent, refuseIfWorking: () => void): Promise<Undoing> {
    const { record, turn } = numbered;
    return this.reverse(numbered, wish, refuseIfWorking, () => {
      const isNamed = (path: string) => (file: string) => standsFor(file, record, path);
      const stray = wish.files?.find((file) => !record.changes.some(({ path }) => isNamed(path)(file)));
      if (stray) throw new HandbellError("usage", `Turn ${turn} did not change ${oneLine(stray)}.`);
      // Half of a move would leave the file under neither name.
      const moves = movesIn(record.changes);
      const isWanted = (path: string) => wish.files?.some(isNamed(path)) ?? true;
      const wanted = record.changes.filter(
        ({ path, undo }) => !undo && (isWanted(path) || isWanted(moves.get(path) ?? path)),
      );
      if (wanted.length === 0)
        throw new HandbellError(
          "refused",
          `${record.changes.length > 0 ? "That is undone already" : `Turn ${turn} changed no files`}. ${notesOn(record).join(" ")}`.trim(),
        );
      const changes = wanted.filter(({ isAuthorUnknown }) => wish.withUnknown || !isAuthorUnknown);
      const unknown = wish.withUnknown ? [] : wanted.filter(({ isAuthorUnknown }) => isAuthorUnknown);
      const noteDone = (applied: Change[]) => {
        if (changes.length === 0) return;
        const at = Date.now();
        for (const change of changes) change.undo = at;
        record.undos.push({ at, applied });
      };
      return { changes, unknown: [...new Set(unknown.map(({ path }) => path))], noteDone };
    });
  }

  /** Takes back the turn's last undo. */
  redo(numbered: NumberedTurn, consent: Consent, refuseIfWorking: () => void): Promise<Undoing> {
    const { record } = numbered;
    return this.reverse(numbered, consent, refuseIfWorking, () => {
      const last = record.undos.at(-1);
      if (!last) throw new HandbellError("refused", "That undo has been taken back already.");
      const noteDone = () => {
        for (const change of record.changes) if (change.undo === last.at) change.undo = undefined;
        record.undos.pop();
      };
      return { changes: last.applied, unknown: [], noteDone };
    });
  }

  private async reverse(
    { record, turn }: NumberedTurn,
    consent: Consent,
    refuseIfWorking: () => void,
    plan: () => Plan,
  ) {
    const { recorder, writer, turnLog, isUnsaved } = this.dependencies;
    const { checkout, id, prompt } = record;
    if (!checkout || !record.store || record.noCheckpoint)
      throw new HandbellError("refused", `Turn ${turn} has no checkpoint. ${record.noCheckpoint}`);
    if (!isFolder(checkout)) throw new HandbellError("refused", `Turn ${turn} ran in ${checkout}, which is gone.`);
    const [watched, store] = [recorder.watch(checkout), recorder.storeNamed(record.store)];
    if (!store.exists) throw new HandbellError("failed", `The checkpoints in ${store.folder} were deleted.`);
    const job = async (git: Git): Promise<Undoing> => {
      refuseIfWorking();
      const { changes, unknown, noteDone } = plan();
      writer.recover(checkout);
      const { from, to, conflicts } = await withoutChanges(git, changes);
      const applied =
        conflicts.length > 0
          ? []
          : changesInRawDiff(await git.run(["diff-tree", "-r", "-z", "--raw", "--no-renames", from, to]));
      const files = applied.map(({ path }) => path);
      const undoing: Undoing = {
        ...{ turn, id, prompt, checkout, files, unknown, conflicts },
        actions: applied.map(({ path, before, after }) => ({
          path,
          action: !after ? "delete" : before ? "change" : "restore",
        })),
        unsaved: files.filter((path) => isUnsaved(join(checkout, path))),
        notes: notesOn(record),
        digest: shortDigestOf(JSON.stringify([id, from, to])),
      };
      if (consent.isDryRun) return undoing;
      const obstacles = describeObstacles(undoing);
      if (obstacles) throw new HandbellError("refused", obstacles);
      if (consent.digest && consent.digest !== undoing.digest)
        throw new HandbellError("refused", "Files have changed meanwhile, so nothing was done. Look at them again.");
      // Other turns may be open here, and must be credited with neither more nor less for this.
      const isShared = watched.open.size > 0;
      if (isShared) await watched.lookNow();
      refuseIfWorking();
      if (!turnLog.save(record)) throw new HandbellError("failed", UNRECORDABLE);
      if (applied.length > 0)
        await writer.write(git, { from, to, isPrivate: (path) => watched.scanner.privateFiles.has(path) });
      noteDone(applied);
      if (!turnLog.save(record)) undoing.warning = UNRECORDED;
      for (const path of isShared ? files : []) watched.authorship.end(USER, path);
      if (isShared) await watched.lookNow();
      return undoing;
    };
    return watched.alone(() => store.withScratchIndex(checkout, job));
  }
}

/** `file` is as a person gave it: a file or a folder, in full or from the top of the checkout. */
export function standsFor(file: string, { checkout = "" }: TurnRecord, path: string): boolean {
  return isInside(resolve(checkout, file), join(checkout, path));
}

/** Trees of only the files concerned: as they are on disk, and as they would be. It changes no file. */
async function withoutChanges(git: Git, changes: Change[]) {
  const paths = [...new Set(changes.map(({ path }) => path))];
  const from = await treeWithFiles(git, await treeOfSide(git, [], "after"), paths);
  let to = from;
  for (const layer of layersOf(changes).reverse()) {
    const base = await git.commit(await treeOfSide(git, layer, "after"), []);
    const theirs = await git.commit(await treeOfSide(git, layer, "before"), [base]);
    const merge = await mergeCommits(git, await git.commit(to, [base]), theirs);
    // Git sets a file aside under a longer name if a folder is in its way.
    const conflicts = [...new Set(merge.conflicts.map((path) => path.replace(/~[0-9a-f]{40}$/, "")))];
    if (conflicts.length > 0) return { from, to: from, conflicts };
    to = merge.to;
  }
  return { from, to, conflicts: [] };
}

/** What the agent has yet to hear of undos and redos in these turns. `noteTold` is for when it has. */
export function newsOfUndos(records: TurnRecord[], turnLog: TurnLog): { text: string; noteTold(): void } | undefined {
  const news = records.flatMap((record) => {
    const [now, told] = [
      new Set(record.changes.flatMap(({ path, undo }) => (undo ? path : []))),
      new Set(record.toldUndone),
    ];
    const [undone, redone] = [[...now].filter((path) => !told.has(path)), [...told].filter((path) => !now.has(path))];
    const about = `your changes for the prompt "${oneLine(record.prompt, 80)}" in these files`;
    const texts = [
      undone.length > 0 && `The user has undone ${about}:\n${listFiles(undone)}`,
      redone.length > 0 && `The user has put back ${about}:\n${listFiles(redone)}`,
    ].filter(Boolean);
    return texts.length > 0 ? { record, now, texts } : [];
  });
  if (news.length === 0) return undefined;
  return {
    text: `Handbell: ${news.flatMap(({ texts }) => texts).join("\n\n")}\n\nRead these files again before you rely on them.`,
    noteTold() {
      for (const { record, now } of news) turnLog.save(Object.assign(record, { toldUndone: [...now] }));
    },
  };
}
