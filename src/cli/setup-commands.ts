import { createRequire } from "node:module";
import { resolve } from "node:path";
import type { Command } from "commander";
import { greetHub, stopHub } from "../protocol/client";
import { type ConnectionChange, describeReports } from "../protocol/setup";
import { clientOptions } from "./client-options";
import { runHook } from "./hook-client";
import { withHub, withLocalHub } from "./hub-access";
import { EXIT_CODES, print, shortPath, tell } from "./output";

export function addSetupCommands(program: Command): void {
  const descriptions = {
    connect: "install Handbell's hooks, for sessions that are started elsewhere",
    disconnect: "remove Handbell's hooks",
  };
  for (const request of ["connect", "disconnect"] as const) {
    program
      .command(request)
      .description(descriptions[request])
      .argument("[agent]", "all of your agents if none is named")
      .action(async (agent: string | undefined, _, command: Command) => {
        const changes = await withHub((hub) => hub.request(request, { agent }));
        print(command, changes, () => changes.flatMap((change) => describeChange(change, request)).join("\n"));
        for (const { agent, error } of changes) if (error) tell(`${agent}: ${error}`);
        if (changes.some(({ error }) => error)) process.exitCode = EXIT_CODES.failed;
      });
  }

  program
    .command("doctor")
    .description("check each agent, and the rule files and subagents here, and say what to do")
    .action(async (_, command: Command) => {
      const reports = await withHub((hub) => {
        if (!command.optsWithGlobals().json) hub.onNotice("doctorProgress", ({ message }) => tell(message));
        return hub.request("doctor", { folders: [resolve(".")] });
      });
      print(command, reports, describeReports);
      if (reports.some(({ checks }) => checks.some(({ status }) => status === "problem")))
        process.exitCode = EXIT_CODES.failed;
    });

  const hubCommand = program.command("hub").description("the background process that all windows and commands share");
  hubCommand
    .command("status")
    .description("print its pid and version, starting it if need be")
    .action(async (_, command: Command) => {
      print(
        command,
        await withLocalHub((_hub, status) => status),
        ({ pid, version }) => `Handbell ${version} is running in the background (pid ${pid}).`,
      );
    });
  hubCommand
    .command("stop")
    .description("stop it; agents go on")
    .action(async (_, command: Command) => {
      const running = await greetHub(clientOptions());
      if (running) await stopHub(running.hub).finally(() => running.hub.close());
      print(command, { stopped: running !== undefined }, ({ stopped }) =>
        stopped ? "Stopped." : "Handbell was not running in the background.",
      );
    });

  program
    .command("mcp")
    .description("serve the tools for delegating over MCP, on stdin and stdout")
    .option("--task", "only the tools that a task may have")
    // A bundle of its own, so that no other command loads the SDK.
    .action(() => void createRequire(__filename)("./mcp.js"));

  program
    .command("relay", { hidden: true })
    .description("what another machine runs here over SSH")
    .action(async () => (await import("./relay")).serveRelay());

  program
    .command("hook")
    .description("what an agent's hooks run, with the event on stdin")
    .argument("[agent]")
    .argument("[mode]")
    .action((agent?: string, mode?: string) => runHook(agent, mode));
}

function describeChange({ agent, changed, refused = [], error }: ConnectionChange, request: string): string[] {
  const outcome = error
    ? `not fully ${request}ed`
    : `${request}ed${changed.length === 0 ? " (nothing to change)" : ""}`;
  return [
    `${agent}: ${error && changed.length === 0 ? `not ${request}ed` : outcome}`,
    ...changed.map((path) => `  ${error ? "changed: " : ""}${shortPath(path)}`),
    ...refused.map(({ path }) => `  refused: ${shortPath(path)}`),
  ];
}
