import { createRequire } from "node:module";
import type { Command } from "commander";
import { greetHub, stopHub } from "../protocol/client";
import { describeReports } from "../protocol/setup";
import { runHook } from "./hook-client";
import { clientOptions, withHub } from "./hub-access";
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
      .argument("[agent]", "all agents if none is named")
      .action(async (agent: string | undefined, _, command: Command) => {
        const changes = await withHub((hub) => hub.request(request, { agent }));
        const done = changes.filter(({ error }) => !error);
        print(command, changes, () =>
          done
            .flatMap(({ agent, changed }) => [
              `${agent}: ${request}ed${changed.length === 0 ? " (nothing to change)" : ""}`,
              ...changed.map((path) => `  ${shortPath(path)}`),
            ])
            .join("\n"),
        );
        for (const { agent, error } of changes) if (error) tell(`${agent}: ${error}`);
        if (done.length < changes.length) process.exitCode = EXIT_CODES.failed;
      });
  }

  program
    .command("doctor")
    .description("say what was found of each agent, what works and what to do")
    .action(async (_, command: Command) => {
      const reports = await withHub((hub) => {
        if (!command.optsWithGlobals().json) hub.onNotice("doctorProgress", ({ message }) => tell(message));
        return hub.request("doctor", {});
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
        await withHub((_hub, status) => status),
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
