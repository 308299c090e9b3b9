"""The API's operations, served to assistants by the Model Context Protocol."""
