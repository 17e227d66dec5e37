// Which region has which colour: warm ones for MPI, cool ones for the rest. They are Okabe and Ito's.

/** @import { Name, Region } from "./types.js" */

/** The words that are not the program's. */
export const OUTSIDE = 0;
export const OTHER = 1;
export const PAUSED = 2;

const WARM = ["vermilion", "orange", "purple"];
const COOL = ["blue", "green", "sky"];
const OTHER_MPI = "yellow";
/** For lines. */
export const LINE_COLOURS = ["blue", "vermilion", "green", "orange", "purple", "sky", "ink", "other"];

export class Palette {
  /**
   * @param {Name[]} names
   * @param {Region[]} regions By falling exclusive time.
   */
  constructor(names, regions) {
    /** By word. */
    this.colours = names.map(({ category }) => /** @type {string} */ (category === "mpi" ? OTHER_MPI : "other"));
    [this.colours[OUTSIDE], this.colours[PAUSED]] = ["outside", "paused"];
    const words = regions.map((region) => region.word);
    const mpi = words.filter((word) => names[word].category === "mpi");
    const own = words.filter((word) => names[word].category !== "mpi");
    const ownColours = mpi.length > 0 ? COOL : ["blue", "orange", "green", "purple", "sky", "vermilion", "yellow"];
    /** @type {[string, string][]} */
    this.legend = [["outside", names[OUTSIDE].text]];
    /** @type {[number[], string[], [string, string]][]} */
    const families = [
      [own, ownColours, ["other", names[OTHER].text]],
      [mpi, WARM, [OTHER_MPI, "other MPI calls"]],
    ];
    for (const [members, colours, rest] of families) {
      for (const [place, word] of members.slice(0, colours.length).entries()) {
        this.colours[word] = colours[place];
        this.legend.push([colours[place], names[word].text]);
      }
      if (members.length > colours.length) this.legend.push(rest);
    }
    this.byText = new Map(words.map((word) => [names[word].text, this.colours[word]]));
  }
}
