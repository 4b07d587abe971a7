"""Jupyter's own kernel tests, with samples for what the kernel offers, and its lifecycle under the real client."""
import unittest

import jupyter_kernel_test
from jupyter_client.manager import start_new_kernel


class Conformance(jupyter_kernel_test.KernelTests):
    kernel_name = "esg"
    language_name = "typescript"
    file_extension = ".ts"

    code_hello_world = "console.log('hello, world')"
    code_generate_error = "throw new Error('no')"
    code_execute_result = [
        {"code": "6 * 7", "result": "42"},
        {"code": "const word: string = 'é'; word", "result": "'é'"},
        {"code": "[{ a: 1 }]", "mime": "text/html"},
        {
            "code": "({ [Symbol.for('Jupyter.display')]: () => ({ 'text/markdown': '*a*' }) })",
            "mime": "text/markdown",
            "result": "*a*",
        },
    ]
    code_display_data = [{"code": "%steps", "mime": "text/plain"}]
    completion_samples = [{"text": "parseF", "matches": {"parseFloat"}}, {"text": "Math.fl", "matches": {"floor"}}]
    complete_code_samples = ["1", "const n: number = 1", "await 1"]
    incomplete_code_samples = ["function f() {", "`a", "1 +"]
    invalid_code_samples = ["const = 1"]
    code_inspect_sample = "Math.max"

    # Not offered: a second output stream, a pager, history, and clearing from code.
    test_execute_stderr = test_pager = test_history = test_clear_output = None


class Lifecycle(unittest.TestCase):
    def test_interrupt_restart_and_shutdown(self):
        manager, client = start_new_kernel(kernel_name="esg")
        self.addCleanup(client.stop_channels)
        self.addCleanup(lambda: manager.has_kernel and manager.shutdown_kernel(now=True))

        def run(code, **options):
            return client.execute_interactive(code, timeout=60, **options)["content"]

        def interrupt_at_start(message):
            if message["msg_type"] == "execute_input":
                manager.interrupt_kernel()

        run("const kept = 1")
        self.assertIn("interrupt", run("for (;;);", output_hook=interrupt_at_start)["evalue"].lower())
        self.assertEqual(run("void kept")["status"], "ok")
        self.assertTrue(client.hb_channel.is_beating())

        manager.restart_kernel()
        client.wait_for_ready(timeout=60)
        self.assertEqual(run("kept", output_hook=lambda _: None)["ename"], "ReferenceError")

        process = manager.provisioner.process
        manager.request_shutdown()
        self.assertEqual(process.wait(timeout=60), 0)


if __name__ == "__main__":
    unittest.main(verbosity=2)
