// The page's source files, as C strings. The scripts run in this order.
        .section .rodata
        .globl dlgraft_page_html, dlgraft_page_style, dlgraft_page_script
dlgraft_page_html:
        .incbin "src/cli/explain/page/page.html"
        .byte 0
dlgraft_page_style:
        .incbin "src/cli/explain/page/page.css"
        .byte 0
dlgraft_page_script:
        .irp name, elements, build, link, search, pairing, pictures, working, table, main
        .incbin "src/cli/explain/page/\name\().js"
        .endr
        .byte 0

        .section .note.GNU-stack, "", %progbits
