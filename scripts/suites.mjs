// Which test files each system can run.

const EXTENSION_HOST = "test/editor/extension-host.test.ts";

const SUITES = {
  linux: { files: ["test/**/*.test.ts"], except: [] },
  // Left out: what needs /proc, namespaces, setsid, Debian's sshd or code-server.
  darwin: {
    files: ["test/{unit,conformance,agents,cli,release}/*.test.ts", EXTENSION_HOST],
    except: ["test/cli/hosts.test.ts", "test/cli/delegating.test.ts"],
  },
  // The others spell paths and commands for a POSIX shell.
  win32: {
    files: [
      "test/unit/{bell,menu,mode,state,task-log,transcript-reader,windows}.test.ts",
      "test/release/vsix.test.ts",
      EXTENSION_HOST,
    ],
    except: [],
  },
};

/** As arguments for Mocha. */
export function suiteFor(platform) {
  const { files, except } = SUITES[platform] ?? SUITES.linux;
  return [...files, ...except.map((file) => `--ignore=${file}`)];
}
