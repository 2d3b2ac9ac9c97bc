import { runHook } from "./hook-client";

runHook(process.argv[2], process.argv[3]);
