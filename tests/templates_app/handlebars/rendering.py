from templates_app.handlebars import compile_template


def text(source, context=None, **options):
    return compile_template(source).render_text(context or {}, **options)


def html(source, context=None, **options):
    return compile_template(source).render_html(context or {}, **options)
