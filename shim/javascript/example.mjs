import tools from "host_tools";

try {
  console.log(await tools.call("TOOL"));
} catch (error) {
  console.log(error.code, error.message);
}
