import * as z from "zod";

export const text = z.string({ error: "must be text" });
export const requiredText = z
  .string({ error: ({ input }) => (input == null ? "is missing" : "must be text") })
  .refine((value) => value.trim() !== "", "is blank");
/** People write one value where a list is due, and leave items blank. */
export const list = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => [value].flat().filter((entry) => entry != null), z.array(item));
