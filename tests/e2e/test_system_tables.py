"""Ordinary packages find the files of /etc that they need in the bwrap sandbox."""


def test_matplotlib_draws_text_quietly_and_lookups_have_their_tables(host):
    code = """
        import mimetypes, socket
        import matplotlib.pyplot as plt
        plt.title("Héllo")
        plt.savefig("chart.png")
        print(open("chart.png", "rb").read(4)[1:].decode(), mimetypes.guess_type("a.odt")[0])
        print(socket.getservbyname("https"), socket.getprotobyname("tcp"))
        print("ID=" in open("/etc/os-release").read())"""
    result = host.run(code)
    assert result["stdout"] == "PNG application/vnd.oasis.opendocument.text\n443 6\nTrue\n", result
    assert result["stderr"] == ""


def test_nothing_else_of_the_hosts_etc_is_shown(host):
    shown = host.output("import os; print(*os.listdir('/etc'))").split()
    tables = "alternatives fonts ld.so.cache matplotlibrc mime.types protocols services"
    assert set(shown) <= {"group", "hosts", "localtime", "os-release", "passwd", *tables.split()}
