// Which tests each tier runs, on each system. All are arguments for Mocha.

/** In a title, it keeps a test or a suite for `npm run test:full`. */
const NOT_FULL = ["--fgrep=@full", "--invert"];
const EXTENSION_HOST = "test/editor/extension-host.test.ts";

const FAST = [
  "test/{hub,tasks,sessions,platform,checkout,context,transcripts,keeper,adapters,project,editor/logic}/*.test.ts",
];

const SUITES = {
  // The longest come first, so that no core waits for them at the end.
  linux: {
    fast: FAST,
    usual: ["editor/*", "conformance/*", "agents/*/*", "installation/*", "checkout/filters/*"].map(
      (files) => `test/${files}.test.ts`,
    ),
    full: ["test/{soak,old-agents}/*.test.ts"],
    except: [],
  },
  // Left out: what needs /proc, /dev/full, namespaces, setsid, Debian's sshd or conda-forge's editor.
  darwin: {
    fast: FAST,
    usual: ["test/{conformance,agents,installation}/**/*.test.ts", EXTENSION_HOST],
    full: [],
    except: [
      "test/hub/{faults,hook-faults}.test.ts",
      "test/checkout/real-faults.test.ts",
      "test/tasks/end-states.test.ts",
      "test/sessions/awkward-conditions.test.ts",
      "test/platform/{other-users,runtime}.test.ts",
      "test/agents/claude/{delegating,managed}.test.ts",
      "test/installation/{hosts,machines,electron}.test.ts",
    ],
  },
  // The others spell paths and commands for a POSIX shell.
  win32: {
    fast: [
      "test/*/{bell,menu,delegation-mode,task-log,transcript-reader,windows}.test.ts",
      "test/sessions/state.test.ts",
    ],
    usual: ["test/installation/vsix.test.ts", EXTENSION_HOST],
    full: [],
    except: [],
  },
};

export function suiteFor(tier, platform) {
  const { fast, usual, full, except } = SUITES[platform] ?? SUITES.linux;
  // In the full tier the longest file is among the fast ones, where it tries a fault at every step.
  const files = { fast, usual: [...usual, ...fast], full: [...fast, ...full, ...usual] }[tier];
  return [...files, ...except.map((file) => `--ignore=${file}`), ...(tier === "full" ? [] : NOT_FULL)];
}

/** What each agent's lowest supported version must pass. */
export const OLDEST_AGENTS_SUITE = ["test/conformance/*.test.ts", ...NOT_FULL];

/** It runs by itself: beside other tests, Wine is too slow for a hook to find its agent within its two seconds. */
export const WINE_SUITE = ["test/windows/*.test.ts"];
