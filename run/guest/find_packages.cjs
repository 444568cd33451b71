// Prints the packages that can be found, without the cost of loading them.
for (const name of "NAMES".split(" ")) {
  try {
    require.resolve(name);
    console.log(` ${name} `);
  } catch {
    // It is not installed.
  }
}
