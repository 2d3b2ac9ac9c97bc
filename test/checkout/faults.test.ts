import assert from "node:assert/strict";
import { appendFileSync, chmodSync, cpSync, existsSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { scratchFolderPerTest } from "../support/scratch";
import { seededRandom } from "../support/seeded";
import { type Fault, withFault } from "./faults";
import { LINES, Project, pictureOf, write } from "./project";

const SEED = Number(process.env.HANDBELL_TEST_SEED ?? 1);
const SWEEP_TIMEOUT_MS = 10 * 60_000;
const EDIT = "Typed meanwhile\n";

/** Which steps to strike at. */
type Choice = (steps: string[]) => number[];

const everyStep: Choice = (steps) => [...steps.keys()];

/** The steps that move a person's file, around which the danger lies. */
const everyMove: Choice = (steps) =>
  everyStep(steps).filter((at) =>
    /^(rename|link|unlink|rmdir)Sync .*(my project|\.saved|decided)/.test(steps[at] ?? ""),
  );

function oneMove(salt: number): Choice {
  const random = seededRandom(SEED * 100 + salt);
  return (steps) => {
    const moves = everyMove(steps);
    return [moves[Math.floor(random() * moves.length)] ?? assert.fail("Nothing was moved.")];
  };
}

describe("no work is lost", () => {
  const scratch = scratchFolderPerTest();
  let project: Project;
  let commit = "";
  let mine: Record<string, string>;
  let theirs: Record<string, string>;

  beforeEach(async () => {
    project = await new Project(join(scratch.path, "live")).create();
    const { twin, checkout } = project;
    commit = project.commitInTwin("By the agent", { "a.txt": LINES.replace("one", "ONE") });
    for (const name of ["old.txt", "sub"]) rmSync(join(twin, name), { recursive: true });
    write(twin, { "old.txt/deep/now.txt": "in a folder", sub: "now a file", "logo.bin": "\0b" });
    symlinkSync("a.txt", join(twin, "link"));
    write(checkout, { "a.txt": LINES.replace("seven", "SEVEN") });
    chmodSync(join(checkout, "a.txt"), 0o600);
    chmodSync(join(checkout, "sub"), 0o700);
    [mine, theirs] = [pictureOf(checkout), pictureOf(twin)];
  });

  /** Runs `action` once unharmed, and then from the same start for each chosen step, with the fault there. */
  async function strike(
    fault: Fault,
    choose: Choice,
    action: () => Promise<unknown>,
    check: (error: Error | undefined, unharmed: Record<string, string>) => Promise<void>,
  ) {
    const start = join(scratch.path, "start");
    const exactly = { recursive: true, verbatimSymlinks: true };
    cpSync(project.folder, start, exactly);
    const { steps, error } = await withFault("fail", -1, action);
    assert.ifError(error);
    assert.ok(steps.length > 5, "The faults no longer reach the code under test.");
    const unharmed = pictureOf(project.checkout);
    for (const at of choose(steps)) {
      rmSync(project.folder, { recursive: true });
      cpSync(start, project.folder, exactly);
      if (existsSync(join(project.checkout, "sub/b.txt"))) chmodSync(join(project.checkout, "sub"), 0o700);
      await project.restart();
      const struck = await withFault(fault, at, action);
      await check(struck.error, unharmed).catch((failure) => {
        failure.message = `Seed ${SEED}, step ${at} (${struck.steps[at]}), after "${struck.error?.message}": ${failure.message}`;
        throw failure;
      });
    }
  }

  const isOpen = () => project.worktrees.records.open.length === 1;

  async function assertWorktreeIsWhole() {
    assert.equal(project.worktrees.restorable.length, isOpen() ? 0 : 1);
    project.git(project.checkout, "gc", "-q", "--prune=now");
    await project.restore();
    assert.deepEqual(pictureOf(project.twin), theirs);
    assert.equal(project.git(project.twin, "rev-parse", "HEAD^{commit}").trim(), commit);
    const litter = readdirSync(join(project.checkout, ".git")).filter((name) => name.includes("handbell"));
    assert.deepEqual(litter, []);
  }

  const editByHand = () => {
    if (existsSync(join(project.checkout, "a.txt"))) appendFileSync(join(project.checkout, "a.txt"), EDIT);
    else write(project.checkout, { "a.txt": LINES.replace("seven", "SEVEN") + EDIT });
  };
  const saveAsEditorsDo = () => {
    write(project.checkout, { "a.txt~": LINES.replace("seven", "SEVEN") + EDIT });
    renameSync(join(project.checkout, "a.txt~"), join(project.checkout, "a.txt"));
  };

  const scenarios: Record<string, (choose: Choice) => Promise<void>> = {};
  for (const fault of ["kill", "fail", "fill"] as const) {
    scenarios[`apply: ${fault}`] = (choose) =>
      strike(
        fault,
        choose,
        () => project.apply(),
        async (error, applied) => {
          if (fault === "kill" || /could be put back/.test(error?.message ?? "")) await project.restart();
          assert.deepEqual(pictureOf(project.checkout), error ? mine : applied);
          await project.restart();
          if (isOpen()) assert.equal((await project.apply()).kept, undefined);
          assert.deepEqual(pictureOf(project.checkout), applied);
          await assertWorktreeIsWhole();
        },
      );

    scenarios[`discard: ${fault}`] = (choose) =>
      strike(
        fault,
        choose,
        () => project.discard(),
        async (error) => {
          if (fault !== "kill") assert.equal(existsSync(project.twin), error !== undefined);
          await project.restart();
          if (isOpen()) await project.discard();
          assert.equal(project.git(project.checkout, "worktree", "list").trim().split("\n").length, 1);
          await assertWorktreeIsWhole();
        },
      );

    scenarios[`restore: ${fault}`] = async (choose) => {
      await project.discard();
      await strike(
        fault,
        choose,
        () => project.restore(),
        async (error) => {
          if (fault !== "kill") assert.equal(existsSync(project.twin), error === undefined);
          await project.restart();
          await assertWorktreeIsWhole();
        },
      );
    };

    scenarios[`make: ${fault}`] = async (choose) => {
      const make = () => project.launch({}, async ({ cwd }) => cwd);
      await strike(fault, choose, make, async () => {
        await project.restart();
        await make();
        const { open } = project.worktrees.records;
        assert.equal(project.git(project.checkout, "worktree", "list").trim().split("\n").length, open.length + 1);
        for (const { id } of open.filter((one) => one.id !== project.id))
          assert.deepEqual((await project.worktrees.changes(id, project.env)).files, []);
      });
    };
  }

  for (const [how, edit] of Object.entries({ "in place": editByHand, "by a rename": saveAsEditorsDo }))
    scenarios[`apply: stall while the person saves ${how}`] = (choose) =>
      strike(
        edit,
        choose,
        () => project.apply(),
        async (error, applied) => {
          assert.match(project.read("a.txt"), /SEVEN\nTyped meanwhile\n$/);
          assert.deepEqual(
            { ...pictureOf(project.checkout), "a.txt": "" },
            { ...(error ? mine : applied), "a.txt": "" },
          );
          if (error) assert.match(error.message, /changed meanwhile/);
        },
      );

  scenarios["apply: stall while something writes in the worktree"] = (choose) => {
    let hasWritten = false;
    const writeLate = () => {
      hasWritten = existsSync(project.twin);
      if (hasWritten) write(project.twin, { "late.txt": "late" });
    };
    return strike(
      writeLate,
      choose,
      () => project.apply(),
      async (error) => {
        assert.ifError(error);
        await project.restore();
        assert.equal(existsSync(join(project.twin, "late.txt")), hasWritten);
      },
    );
  };

  scenarios["apply: kill, and the person edits before the next start"] = (choose) =>
    strike(
      "kill",
      choose,
      () => project.apply(),
      async (error, applied) => {
        editByHand();
        const edited = project.read("a.txt");
        await project.restart();
        assert.equal(project.read("a.txt"), edited);
        assert.deepEqual({ ...pictureOf(project.checkout), "a.txt": "" }, { ...(error ? mine : applied), "a.txt": "" });
      },
    );

  scenarios["apply: kill, and kill the recovery too"] = async (choose) => {
    const random = seededRandom(SEED);
    await strike(
      "kill",
      choose,
      () => project.apply(),
      async (error, applied) => {
        await withFault("kill", Math.floor(random() * 16), () => project.restart());
        await project.restart();
        assert.deepEqual(pictureOf(project.checkout), error ? mine : applied);
      },
    );
  };

  const IN_USUAL_TIER = /^apply: (kill$|fill|.*in place|.*edits before)|^(discard|restore): kill/;
  // Before the first move, these are the same as one of the others.
  const ONLY_AT_MOVES = /kill, and|by a rename|writes in the worktree/;
  for (const [index, [title, run]] of Object.entries(scenarios).entries()) {
    if (IN_USUAL_TIER.test(title)) it(`${title}, at a seeded step`, () => run(oneMove(index)));
    it(`${title}, at each step @full`, () => run(ONLY_AT_MOVES.test(title) ? everyMove : everyStep)).timeout(
      SWEEP_TIMEOUT_MS,
    );
  }
});
